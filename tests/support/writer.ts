import { eventType, findKind, type CloudEvent } from '@wakeline/domain';
import { connectLog, logSubject, parseEntry, sha256, STREAM, type Log } from '@wakeline/log';
import { defer } from './scope.js';
import { until } from './until.js';

export async function openLog(url: string): Promise<Log> {
  const log = await connectLog(url);
  defer(() => log.nats.close());
  await log.create(1);
  return log;
}

/** Made again just after its deletion, a stream can fail to open. So this tries until it is there and empty. */
export async function emptyLog(log: Log): Promise<void> {
  await until(async () => {
    await log.manager.streams.delete(STREAM).catch(() => undefined);
    await log.create(1);
    return (await log.manager.streams.info(STREAM)).state.last_seq === 0;
  });
}

export function profile(name: string, more: object = {}): object {
  return { name, version: '1', capabilities: [], labels: {}, ephemeral: false, ...more };
}

/** An agent's history of any length: its registration, and then a round of starts and failures. */
export function lifeOf(id: string, events: number): [string, object][] {
  return Array.from({ length: events }, (_, index) => {
    const [from, to] = index % 2 ? [index === 1 ? 'unknown' : 'failed', 'starting'] : ['starting', 'failed'];
    return index === 0 ? ['registered', profile(id)] : ['transitioned', { from, to, trigger: 'report' }];
  });
}

type Written = [name: string, data: object, time?: string];

export function write(log: Log, id: string, ...changes: Written[]): Promise<number> {
  return writeAs('agent', log, id, ...changes);
}

/** Begins a conversation whose one message is the blob of this text. It stores no blob. */
export function writeNaming(log: Log, id: string, text: string, more: object = {}, time?: string): Promise<number> {
  const messages = [{ role: 'user', text: { digest: sha256(text), bytes: Buffer.byteLength(text) } }];
  const data = { owner: 'ada', mode: 'chat', pool: 'none', tags: [], messages, ...more };
  return writeAs('conversation', log, id, ['created', data, time]);
}

/** Appends well-chained events with no decider in the way, and returns the position of the last. */
export async function writeAs(kind: string, log: Log, id: string, ...changes: Written[]): Promise<number> {
  const subject = logSubject(kind, id);
  const last = await log.last(subject);
  let revision = (last && parseEntry(last)?.event.revision) ?? 0;
  let [position, prevhash] = [last?.position ?? 0, last && sha256(last.body)];
  for (const [name, data, time = new Date().toISOString()] of changes) {
    const event: CloudEvent = {
      specversion: '1.0',
      id: crypto.randomUUID(),
      source: `/${findKind(kind).plural}/${id}`,
      type: eventType(kind, name),
      time,
      revision: ++revision,
      prevhash,
      data: { ...data },
    };
    const body = Buffer.from(JSON.stringify(event));
    const result = await log.append(subject, [body], position);
    if (typeof result !== 'number') throw new Error(`The append was ${result}`);
    [position, prevhash] = [result, sha256(body)];
  }
  return position;
}
