import { logSubject, RestoreWriter, sha256, type Entry, type Log } from '@wakeline/log';
import { v7 as uuid } from 'uuid';
import { LocalNats } from '../tests/support/nats.js';
import { profile } from '../tests/support/writer.js';
import { moveAt } from './system.js';

export const startNats = (): Promise<LocalNats> =>
  LocalNats.start({ jetstream: { store_dir: 'log', sync_interval: 'always' } });

/** Writes events as lifecycle would, with the ids taking turns, so that each one's history is scattered. */
export async function seed(log: Log, count: number, idAt: (index: number) => string): Promise<void> {
  const rewriter = new RestoreWriter(log, 0);
  const heads = new Map<string, { revision: number; hash: string }>();
  let batch: Entry[] = [];
  for (let index = 0; index < count; index++) {
    const id = idAt(index);
    const { revision = 0, hash } = heads.get(id) ?? {};
    const move = { ...moveAt(revision + 4), ...(revision === 1 && { from: 'unknown' }), trigger: 'report' };
    const eventId = uuid();
    const body = Buffer.from(
      JSON.stringify({
        specversion: '1.0',
        id: eventId,
        source: `/agents/${id}`,
        type: `wakeline.agent.${revision ? 'transitioned' : 'registered'}.v1`,
        time: new Date().toISOString(),
        revision: revision + 1,
        prevhash: hash,
        authtype: 'unauthenticated',
        authid: 'unauthenticated',
        commandid: crypto.randomUUID(),
        commandhash: sha256(JSON.stringify(move)),
        correlationid: eventId,
        data: revision ? move : profile(id, { labels: { team: `team-${index % 20}` } }),
      }),
    );
    heads.set(id, { revision: revision + 1, hash: sha256(body) });
    if (batch.push({ position: index + 1, subject: logSubject('agent', id), body }) < 1000 && index < count - 1)
      continue;
    await rewriter.write(batch);
    batch = [];
  }
  await rewriter.finish();
}
