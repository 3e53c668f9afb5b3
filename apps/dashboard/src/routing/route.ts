// Parses the browser's address, which has the form `#/page/id?name=value`, and keeps the result current.
// The parameter `at` rewinds the dashboard to a past moment. It is a time, or a position in the event log.

import { Store, useStore } from '../state/store.js';
import { parseTime } from './parse-time.js';

/** An `at` in the future is invalid. This much is tolerated, because the browser's clock may be behind the server's. */
const MAX_CLOCK_SKEW_MS = 60_000;
const LOG_POSITION = /^\d{1,15}$/;
/** For `split`. The group captures the rest of the text, so later question marks stay in the query. */
const AT_FIRST_QUESTION_MARK = /\?(.*)/s;

export type Params = Record<string, string | undefined>;

export interface Route {
  page: string;
  id: string | undefined;
  /** The query parameters. Here `at` is always an ISO time, even if the address gives a position. */
  params: Params;
  /** The position in the log, if the address gives `at` as a position. No page is shown until its time is known. */
  position: number | undefined;
  /** What the address gives as `at`, if that is neither a past time nor a position. The present is shown then. */
  invalidAt: string | undefined;
}

/** The times of the positions that have been looked up. A position that the log has not reached has null. */
const timeByPosition = new Map<number, string | null>();

moveAtParamIntoHash();
export const routeStore = new Store(parseAddress());
addEventListener('hashchange', refreshRoute);

export function useRoute(): Route {
  return useStore(routeStore);
}

/** Parses the address again, and renders the components that use the route. */
export function refreshRoute(): void {
  routeStore.set(parseAddress());
}

export function setTimeOfPosition(position: number, time: string | null): void {
  timeByPosition.set(position, time);
  refreshRoute();
}

function parseAddress(): Route {
  const { path, query } = splitHash();
  const [page = '', id] = path.split('/');
  const params: Params = Object.fromEntries(query);

  const { at, position } = parseMoment(params.at);
  const invalidAt = at === undefined && position === undefined ? params.at : undefined;
  return { page, id: id || undefined, params: { ...params, at }, position, invalidAt };
}

function splitHash(): { path: string; query: URLSearchParams } {
  const [path = '', search] = location.hash.slice('#/'.length).split(AT_FIRST_QUESTION_MARK);
  return { path, query: new URLSearchParams(search) };
}

/** Parses the parameter `at`. The result is empty if the parameter is missing or invalid. */
function parseMoment(text = ''): { at?: string | undefined; position?: number } {
  if (LOG_POSITION.test(text)) {
    const position = Number(text);
    const at = timeByPosition.get(position);
    return at === null ? {} : { at, position };
  }

  const atMs = parseTime(text);
  const isPastTime = atMs > 0 && atMs < Date.now() + MAX_CLOCK_SKEW_MS;
  return isPastTime ? { at: new Date(atMs).toISOString() } : {};
}

/** The route is read from behind the `#`, but people also put `?at=` before the `#`. */
function moveAtParamIntoHash(): void {
  const at = new URLSearchParams(location.search).get('at');
  if (at === null) return;

  const { path, query } = splitHash();
  query.set('at', at);
  history.replaceState(null, '', `${location.pathname}#/${path}?${query.toString()}`);
}
