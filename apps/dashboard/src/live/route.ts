import { Cell, useCell, useClock } from './cell.js';

/** A later moment than now is the present, unless only this machine's clock makes it so. */
const SKEW_MS = 60_000;

export type Params = Record<string, string | undefined>;

export interface Route {
  page: string;
  id: string | undefined;
  params: Params;
  /** What the address gives as `at`, if that is no past time. */
  unusableAt: string | undefined;
}

function read(): Route {
  const [path = '', search] = location.hash.slice(2).split(/\?(.*)/s);
  const [page = '', id] = path.split('/');
  const params: Params = Object.fromEntries(new URLSearchParams(search));
  const atMs = Date.parse(params.at ?? '');
  const at = atMs > 0 && atMs < Date.now() + SKEW_MS ? new Date(atMs).toISOString() : undefined;
  return { page, id: id || undefined, params: { ...params, at }, unusableAt: at ? undefined : params.at };
}

// Pages live behind the `#`, but people add `?at=` to the bare address too.
const typedAt = new URLSearchParams(location.search).get('at');
if (typedAt && !location.hash)
  history.replaceState(null, '', `${location.pathname}#/?at=${encodeURIComponent(typedAt)}`);

const route = new Cell(read());
addEventListener('hashchange', () => route.set(read()));

export function useRoute(): Route {
  return useCell(route);
}

/** The moment that is shown, or nothing for the present. */
export function useAt(): string | undefined {
  return useRoute().params.at;
}

/** The same as a number, which in the present moves on. */
export function useNowMs(): number {
  const [at, nowMs] = [useAt(), useClock()];
  return at ? Date.parse(at) : nowMs;
}

/** A link keeps the moment and the span that are shown. */
export function href(path: string, params: Params = {}): string {
  const { at, span } = route.value.params;
  const given = Object.entries({ at, span, ...params }).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `#/${path}${given.length > 0 ? `?${new URLSearchParams(given).toString().replaceAll('%3A', ':')}` : ''}`;
}

/** This page, with other parameters. */
export function here(params: Params): string {
  const { page, id, params: present } = route.value;
  return href(id ? `${page}/${id}` : page, { ...present, ...params });
}

export function go(path: string, params?: Params): void {
  location.hash = href(path, params);
  route.set(read());
}

/** It makes no entry in the browser's history, as a filter changes with each key. */
export function setParams(params: Params): void {
  history.replaceState(null, '', here(params));
  route.set(read());
}

const PAGES: Params = { agent: 'agents', run: 'runs', board: 'boards', conversation: 'conversations' };
Object.assign(PAGES, { persona: 'personas', feedback: 'feedback', project: 'projects' });

/** An entity's own page, or else its events. */
export function hrefOf({ kind, id }: { kind: string; id: string }): string {
  return PAGES[kind] ? href(`${PAGES[kind]}/${id}`) : href('audit', { kind, id });
}
