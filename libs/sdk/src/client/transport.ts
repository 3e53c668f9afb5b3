import type { HistoryItem, Kind, QueryEntry, Selection } from '@wakeline/domain';

/** How a client reaches Wakeline: over HTTP or over NATS. A transport makes one attempt, and the client retries. */
export interface Transport {
  command(kind: Kind, id: string, verb: string, request: TransportRequest): Promise<unknown>;
  query(query: QueryEntry, input: Record<string, unknown>, request: Omit<TransportRequest, 'body'>): Promise<unknown>;
  /** Yields events with no gap until the connection fails. A later call with the same `state` resumes the stream. */
  follow(
    filter: FollowFilter,
    state: FollowState,
    getAuthorizationHeaders: GetAuthorizationHeaders,
    signal: AbortSignal,
  ): AsyncIterable<HistoryItem>;
  /** Yields a kind's events sooner than `follow` does, but may miss some. Not every transport has such a way. */
  live?(kind: string, signal: AbortSignal): AsyncIterable<HistoryItem>;
  close(): Promise<void>;
}

export interface TransportRequest {
  body: string;
  headers: Record<string, string>;
  signal: AbortSignal;
}

/** Returns the headers that carry the caller's current token. */
export type GetAuthorizationHeaders = () => Promise<Record<string, string>>;

/**
 * Says which events `client.follow()` yields. An event must match every field that is given: `kind` and `id` of its
 * entity, `type`, `order`, `caller`, `correlation`, `eventId`, and the times `since` and `until`. `after` is the
 * position in the log to begin after.
 *
 * @example
 * const wholeHistory: FollowFilter = { kind: 'agent', id: 'scout-1', after: 0 };
 */
export type FollowFilter = Selection;

/** How often a quiet stream over NATS queries for events, in case it has missed the live event that should wake it. */
export const FOLLOW_RECHECK_INTERVAL_MS = 15_000;

/** The options of one followed stream, and how far the stream has come. The transport keeps this up to date. */
export interface FollowState {
  /** The position in the log to continue after. The transport for NATS advances it. */
  after?: number | undefined;
  /** The id of the last server-sent event. The transport for HTTP advances it. */
  cursor?: string;
  /**
   * Over NATS: don't check a quiet stream every 15 s for an event whose notification was missed. Such an event then
   * comes only with the next one, so set this only if you would soon learn of the change in another way.
   */
  patient?: boolean | undefined;
  /**
   * Over HTTP: how often the gateway sends a sign of life, from 1 s to the default of 15 s. After three such intervals
   * of silence, the stream reconnects.
   */
  keepAliveMs?: number | undefined;
}
