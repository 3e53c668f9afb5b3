import { findKind, KINDS_WITH_RETENTION, readChange, viewSubject } from '@wakeline/domain';
import type { Change, KindRef, DomainReader, StoredChange } from '@wakeline/domain';
import { logSubject, parseEntry, sha256, type Entry, type EventStore } from '@wakeline/log';
import type { Environment } from '../environment.js';
import type { Heartbeats } from '../liveness/heartbeats.js';
import type { Entities } from './entities.js';
import { WholeKinds } from './whole-kinds.js';

/** Up to this many events, a request for each event costs less than a consumer for the whole history. */
const SHORT_HISTORY = 64;

/** Builds the read-only operations that a kind's facts, queries and effects may use. */
export function createReader(environment: Environment, entities: Entities, heartbeats: Heartbeats): DomainReader {
  const { storage, views } = environment;
  const wholeKinds = new WholeKinds(storage.events, entities);
  // The view must first reach the log's end, so that its answer reflects every event that is stored by now.
  const queryView: DomainReader['queryView'] = async (service, subject, input) =>
    views.ask(service, subject, { ...input, minPosition: await storage.events.end() });
  return {
    async load<State>({ name }: KindRef<State>, id: string) {
      const entity = await entities.load(findKind(name), id);
      return entity?.state as State | undefined;
    },
    loadAll: <State>({ name }: KindRef<State>) => wholeKinds.load(findKind(name)) as Promise<State[]>,
    cachedState: <State>({ name }: KindRef<State>, id: string) =>
      entities.cached(findKind(name), id)?.state as State | undefined,
    history: (kind, id, after = 0) => readHistory(storage.events, kind, id, after),
    readBlobText: (kind, id, ref) => storage.blobs.getText(kind.name, id, ref),
    readDraft: (id, lease) => storage.drafts.read(id, lease),
    queryView,
    wasRestored: async () => (await environment.lastRestore()) !== undefined,
    reportedHealth: (kind, id, lease) => heartbeats.reportedHealth(kind.name, id, lease),
    retention: {
      kinds: KINDS_WITH_RETENTION,
      canArchive: environment.archive !== undefined,
      countFinished(name, untilMs) {
        const { view, plural } = findKind(name);
        return queryView(view?.service ?? 'lifecycle', viewSubject(plural, 'count-finished'), { untilMs });
      },
    },
    sha256,
    crypto,
  };
}

/** A message that is no event of the kind is passed over. It quarantines its entity, and a load reports that. */
async function* readHistory<C extends Change>(
  events: EventStore,
  kind: KindRef<unknown, C>,
  id: string,
  after: number,
): AsyncGenerator<StoredChange<C>> {
  for await (const entry of readEntries(events, logSubject(kind.name, id), after)) {
    const event = parseEntry(entry)?.event;
    const change = event && readChange(kind.name, event);
    if (event && typeof change === 'object') yield { change: change as C, event };
  }
}

/** Reads a history one entry at a time, and switches to a consumer once the history turns out to be long. */
export async function* readEntries(events: EventStore, subject: string, after: number): AsyncGenerator<Entry> {
  let count = 0;
  for await (const entry of events.walk(subject, after)) {
    yield entry;
    count++;
    if (count < SHORT_HISTORY) continue;
    const last = await events.last(subject);
    for await (const entries of events.readRange(entry.position, last?.position ?? 0, subject)) yield* entries;
    return;
  }
}
