import type { HistoryItem, Kind, QueryEntry, Selection } from '@wakeline/domain';

/** How long a missed live event can keep a follower waiting. */
export const RECHECK_MS = 15_000;

export type FollowFilter = Selection;

/** Where a stream has got to. A transport keeps it up to date, and resumes from it on the next call. */
export interface Place {
  after?: number | undefined;
  cursor?: string;
  /** Its reader soon learns of a missed event in another way, so a quiet stream need not be checked. */
  patient?: boolean | undefined;
  /** Over HTTP: how often the gateway shows that it is alive. After three such pauses in silence, the stream reconnects. */
  keepAliveMs?: number | undefined;
}

export interface Call {
  body: string;
  headers: Record<string, string>;
  signal: AbortSignal;
}

/** Gives the headers that say who calls. */
export type Authorize = () => Promise<Record<string, string>>;

/** One attempt at each call. Retries are the client's. */
export interface Transport {
  command(kind: Kind, id: string, verb: string, call: Call): Promise<unknown>;
  query(query: QueryEntry, input: Record<string, unknown>, call: Omit<Call, 'body'>): Promise<unknown>;
  follow(filter: FollowFilter, place: Place, authorize: Authorize, signal: AbortSignal): AsyncIterable<HistoryItem>;
  /** Where it has a quicker way than `follow`, which may miss events. */
  live?(kind: string, signal: AbortSignal): AsyncIterable<HistoryItem>;
  close(): Promise<void>;
}
