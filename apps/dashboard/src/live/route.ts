import { Cell, useCell, useClock } from './cell.js';
import { parseTime } from './time.js';

/** A time in the future means the present. This much is allowed for a browser whose clock is behind the server's. */
const SKEW_MS = 60_000;

export type Params = Record<string, string | undefined>;

export interface Route {
  page: string;
  id: string | undefined;
  /** Here `at` is always a time. */
  params: Params;
  /** The position in the log, if the address gives `at` as one. Until its time is known, no page is shown. */
  position: number | undefined;
  /** What the address gives as `at`, if that is neither a past time nor a position. */
  unusableAt: string | undefined;
}

/** The times of the positions that have been looked up. It is null for one that the log has not reached. */
const timesOfPositions = new Map<number, string | null>();

function momentOf(given = ''): { at?: string | undefined; position?: number } {
  if (/^\d{1,15}$/.test(given)) {
    const position = Number(given);
    const at = timesOfPositions.get(position);
    return at === null ? {} : { at, position };
  }
  const atMs = parseTime(given);
  return atMs > 0 && atMs < Date.now() + SKEW_MS ? { at: new Date(atMs).toISOString() } : {};
}

/** Pages live behind the `#`, but people put `?at=` before it too. */
function moveAtIntoHash(): void {
  const at = new URLSearchParams(location.search).get('at');
  if (at === null) return;
  const [path, search] = location.hash.slice(2).split(/\?(.*)/s);
  const params = new URLSearchParams(search);
  params.set('at', at);
  history.replaceState(null, '', `${location.pathname}#/${path}?${params.toString()}`);
}

function read(): Route {
  const [path = '', search] = location.hash.slice(2).split(/\?(.*)/s);
  const [page = '', id] = path.split('/');
  const params: Params = Object.fromEntries(new URLSearchParams(search));
  const { at, position } = momentOf(params.at);
  const unusableAt = at === undefined && position === undefined ? params.at : undefined;
  return { page, id: id || undefined, params: { ...params, at }, position, unusableAt };
}

moveAtIntoHash();
export const route = new Cell(read());
addEventListener('hashchange', () => route.set(read()));

export function setTimeOfPosition(position: number, time: string | null): void {
  timesOfPositions.set(position, time);
  route.set(read());
}

/** The moment as the address has it. */
function atInAddress(): string | undefined {
  return route.value.position?.toString() ?? route.value.params.at;
}

export function useRoute(): Route {
  return useCell(route);
}

/** The moment that is shown, or nothing for the present. */
export function useAt(): string | undefined {
  return useRoute().params.at;
}

/** The moment that is shown, in milliseconds. In the present it moves on each second. */
export function useNowMs(): number {
  const [at, nowMs] = [useAt(), useClock()];
  return at ? Date.parse(at) : nowMs;
}

/** A link keeps the moment and the span that are shown. */
export function href(path: string, params: Params = {}): string {
  const given = Object.entries({ at: atInAddress(), span: route.value.params.span, ...params }).filter(
    (entry): entry is [string, string] => Boolean(entry[1]),
  );
  return `#/${path}${given.length > 0 ? `?${new URLSearchParams(given).toString().replaceAll('%3A', ':')}` : ''}`;
}

/** This page, with other parameters. */
export function here(params: Params): string {
  const { page, id, params: present } = route.value;
  return href(id ? `${page}/${id}` : page, { ...present, at: atInAddress(), ...params });
}

export function go(path: string, params?: Params): void {
  location.hash = href(path, params);
  route.set(read());
}

/** Changes the address with no new entry in the browser's history, since a filter changes with each key. */
export function setParams(params: Params): void {
  history.replaceState(null, '', here(params));
  route.set(read());
}

const PAGES: Params = {
  agent: 'agents',
  run: 'runs',
  board: 'boards',
  conversation: 'conversations',
  persona: 'personas',
  feedback: 'feedback',
  project: 'projects',
};

/** An entity's own page, or else its events. */
export function hrefOf({ kind, id }: { kind: string; id: string }): string {
  return PAGES[kind] ? href(`${PAGES[kind]}/${id}`) : href('audit', { kind, id });
}
