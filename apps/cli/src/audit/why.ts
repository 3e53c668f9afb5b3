import { findKind, run, type HistoryItem, type RunSummary } from '@wakeline/domain';
import { latestPosition, narrate, subjectOf, why as readCauses, type Client } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote, sanitizeLine } from '../output.js';
import { resumeHintOf } from '../runs/resume-hints.js';

/**
 * `wakeline why <kind> <id>`: prints an entity's state, the event that decided it, and that event's chain of causes.
 */
export async function explainState(
  kindName: string,
  id: string,
  flags: CommonFlags & { at?: number | string },
): Promise<void> {
  const kind = findKind(kindName);
  const client = createClient(flags);
  const isPresent = flags.at === undefined;

  // The state and its causes are read at the same point, so that they agree however busy the entity is.
  const at = flags.at ?? (await readPresentPosition(client, kind.name, id));
  const entity = (await client.query(kind.name, 'get', { id, at })) as { state?: string; retired?: boolean };
  const chain = await readCauses(client, kind.name, id, at);
  if (flags.json) return printJson({ entity, chain });

  if (entity.state) {
    console.log(`${id} ${isPresent ? 'is' : 'was'} ${entity.state}${entity.retired ? ', and retired' : ''}`);
  }
  for (const [index, item] of chain.entries()) printEvent(item, index > 0 ? 'following: ' : '');

  if (kind === run && isPresent) {
    const hint = await resumeHintOf(client, entity as RunSummary);
    if (hint) printNote(hint);
  }
}

/**
 * The unfiltered audit trail leaves out the events of entities that are private to an owner. So the entity's own last
 * event may be later than the trail's last event.
 */
async function readPresentPosition(client: Client, kind: string, id: string): Promise<number> {
  const { items } = await client.events({ kind, id, newestFirst: true, limit: 1 });
  const trailEnd = await latestPosition(client);
  return Math.max(items[0]?.position ?? 0, trailEnd);
}

function printEvent({ position, event }: HistoryItem, prefix: string): void {
  const { kind, id } = subjectOf(event);
  const { reason } = event.data;
  const lines = [`  ${prefix}${kind} ${id} ${narrate(event)}`];
  if (typeof reason === 'string') lines.push(`    reason: ${reason}`);
  lines.push(`    by ${event.authid ?? 'an unknown caller'}, at ${event.time} (position ${position})`);
  console.log(lines.map(sanitizeLine).join('\n'));
}
