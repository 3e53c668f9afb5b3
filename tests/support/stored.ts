import { readFileSync } from 'node:fs';
import { CloudEvent, readChange, type Kind } from '@wakeline/domain';

/** A kind's source folder, which also has its stored histories and its samples. */
export const folderOf = ({ name }: Pick<Kind, 'name'>): URL =>
  new URL(`../../libs/domain/src/kinds/${name}/`, import.meta.url);

/**
 * Replays a history that an earlier release stored, from a file in the kind's folder. `states` has the state after each
 * event.
 */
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
