import { readFileSync } from 'node:fs';
import { CloudEvent, readChange, type Kind } from '@wakeline/domain';

export const folderOf = ({ name }: Pick<Kind, 'name'>): URL =>
  new URL(`../../libs/domain/src/kinds/${name}/`, import.meta.url);

/** Reads one entity's history, as it was stored, from its kind's folder. `states` has the state after each event. */
export function replayStored<State>(
  kind: Kind<State>,
  file = 'history.v1.jsonl',
): { events: CloudEvent[]; states: State[] } {
  const lines = readFileSync(new URL(file, folderOf(kind)), 'utf8').trim();
  const events = lines.split('\n').map((line) => CloudEvent.parse(JSON.parse(line)));
  const states: State[] = [];
  for (const event of events) {
    const change = readChange(kind.name, event);
    if (typeof change === 'string') throw new Error(`The stored ${event.type} can't be read: ${change}`);
    states.push(kind.fold(states.at(-1), change, event));
  }
  return { events, states };
}
