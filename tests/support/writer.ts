// Helpers that write events straight to the log, for tests that need a history without running lifecycle.
import { eventType, findKind, type CloudEvent } from '@wakeline/domain';
import { connectLog, logSubject, parseEntry, sha256, STREAM, type Log } from '@wakeline/log';
import { defer } from './scope.js';
import { until } from './until.js';

/** Connects to NATS, and creates the log's stream if there is none. */
export async function openLog(url: string): Promise<Log> {
  const log = await connectLog(url);
  defer(() => log.nats.close());
  await log.create(1);
  return log;
}

/**
 * Deletes the log's stream and creates it again. A stream can fail to open just after its deletion, so this retries.
 */
export async function emptyLog(log: Log): Promise<void> {
  await until(async () => {
    await log.manager.streams.delete(STREAM).catch(() => undefined);
    await log.create(1);
    return (await log.manager.streams.info(STREAM)).state.last_seq === 0;
  });
}

/** The data of an agent's `registered` event. */
export function profile(name: string, more: object = {}): object {
  return { name, version: '1', capabilities: [], labels: {}, ephemeral: false, ...more };
}

/**
 * An agent's history of this many events: its registration, and then transitions to `starting` and `failed` in turn.
 */
export function lifeOf(id: string, events: number): [string, object][] {
  return Array.from({ length: events }, (_, index) => {
    if (index === 0) return ['registered', profile(id)];
    if (index % 2 === 0) return ['transitioned', { from: 'starting', to: 'failed', trigger: 'report' }];
    return ['transitioned', { from: index === 1 ? 'unknown' : 'failed', to: 'starting', trigger: 'report' }];
  });
}

type EventToWrite = [name: string, data: object, time?: string];

/** Appends events to an agent's history. */
export function write(log: Log, id: string, ...changes: EventToWrite[]): Promise<number> {
  return writeAs('agent', log, id, ...changes);
}

/** Creates a conversation whose one message refers to the blob of this text. It does not store the blob. */
export function writeNaming(log: Log, id: string, text: string, more: object = {}, time?: string): Promise<number> {
  const messages = [{ role: 'user', text: { digest: sha256(text), bytes: Buffer.byteLength(text) } }];
  const data = { owner: 'ada', mode: 'chat', pool: 'none', tags: [], messages, ...more };
  return writeAs('conversation', log, id, ['created', data, time]);
}

/** Appends events with a valid hash chain, but with no decider to check them. Returns the position of the last one. */
export async function writeAs(kind: string, log: Log, id: string, ...changes: EventToWrite[]): Promise<number> {
  const subject = logSubject(kind, id);
  const last = await log.last(subject);
  let revision = (last && parseEntry(last)?.event.revision) ?? 0;
  let position = last?.position ?? 0;
  let prevhash = last && sha256(last.body);

  for (const [name, data, time = new Date().toISOString()] of changes) {
    revision += 1;
    const event: CloudEvent = {
      specversion: '1.0',
      id: crypto.randomUUID(),
      source: `/${findKind(kind).plural}/${id}`,
      type: eventType(kind, name),
      time,
      revision,
      prevhash,
      data: { ...data },
    };
    const body = Buffer.from(JSON.stringify(event));
    const result = await log.append(subject, [body], position);
    if (typeof result !== 'number') throw new Error(`The append was ${result}`);
    position = result;
    prevhash = sha256(body);
  }
  return position;
}
