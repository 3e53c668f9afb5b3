import { logSubject, RestoreWriter, sha256, type Entry, type Log } from '@wakeline/log';
import { v7 as uuid } from 'uuid';
import { profile } from '../../tests/support/writer.js';
import { transitionAt } from './system.js';

const BATCH_SIZE = 1000;
export const TEAM_COUNT = 20;

/** An agent's last event, which the next event must follow. */
interface Head {
  revision: number;
  hash: string;
}

/**
 * Fills an empty log for a benchmark, much faster than commands could. It writes agents' events as lifecycle would: a
 * registration, and then transitions. `agentIdAt` chooses each event's agent, so that histories can be interleaved.
 */
export async function seedLog(log: Log, eventCount: number, agentIdAt: (index: number) => string): Promise<void> {
  const rewriter = new RestoreWriter(log, 0);
  const heads = new Map<string, Head>();
  let batch: Entry[] = [];

  for (let index = 0; index < eventCount; index++) {
    const id = agentIdAt(index);
    const event = buildNextEvent(id, heads.get(id), `team-${index % TEAM_COUNT}`);
    const body = Buffer.from(JSON.stringify(event));
    heads.set(id, { revision: event.revision, hash: sha256(body) });

    batch.push({ position: index + 1, subject: logSubject('agent', id), body });
    if (batch.length === BATCH_SIZE || index === eventCount - 1) {
      await rewriter.write(batch);
      batch = [];
    }
  }
  await rewriter.finish();
}

function buildNextEvent(
  agentId: string,
  head: Head | undefined,
  team: string,
): { revision: number } & Record<string, unknown> {
  const revision = (head?.revision ?? 0) + 1;
  const isRegistration = revision === 1;
  // Revision 2 enters `starting`, where the cycle of states begins.
  const { from, to } = revision <= 2 ? { from: 'unknown', to: 'starting' } : transitionAt(revision - 3);
  const transition = { from, to, trigger: 'report' };
  const eventId = uuid();
  return {
    specversion: '1.0',
    id: eventId,
    source: `/agents/${agentId}`,
    type: `wakeline.agent.${isRegistration ? 'registered' : 'transitioned'}.v1`,
    time: new Date().toISOString(),
    revision,
    prevhash: head?.hash,
    authtype: 'unauthenticated',
    authid: 'unauthenticated',
    commandid: crypto.randomUUID(),
    commandhash: sha256(JSON.stringify(transition)),
    correlationid: eventId,
    data: isRegistration ? profile(agentId, { labels: { team } }) : transition,
  };
}
