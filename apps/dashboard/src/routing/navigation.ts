// Builds links to the dashboard's pages, and changes the browser's address.

import type { EntityRef } from '../api/live-events.js';
import { refreshRoute, routeStore, type Params } from './route.js';

/** The kinds of entity that have pages of their own, with the path of those pages. */
const PATH_BY_KIND: Record<string, string | undefined> = {
  agent: 'agents',
  run: 'runs',
  schedule: 'schedules',
  board: 'boards',
  call: 'calls',
  conversation: 'conversations',
  persona: 'personas',
  feedback: 'feedback',
  project: 'projects',
};

/**
 * A link to a page, such as `runs/42`.
 * It keeps the moment and the time span that are shown, and omits empty parameters.
 */
export function hrefTo(path: string, params: Params = {}): string {
  const allParams = { at: currentAtParam(), span: routeStore.value.params.span, ...params };
  const filledParams = Object.entries(allParams).filter((entry): entry is [string, string] => Boolean(entry[1]));
  if (filledParams.length === 0) return `#/${path}`;

  // Colons stay unescaped, so that a time in the address is readable.
  const query = new URLSearchParams(filledParams).toString().replaceAll('%3A', ':');
  return `#/${path}?${query}`;
}

/** A link to the current page with these parameters changed. An undefined value removes its parameter. */
export function hrefWithParams(changes: Params): string {
  const { page, id, params } = routeStore.value;
  return hrefTo(id ? `${page}/${id}` : page, { ...params, at: currentAtParam(), ...changes });
}

/** A link to an entity's own page. If its kind has no page, the link goes to the entity's events on the audit page. */
export function hrefToEntity({ kind, id }: EntityRef): string {
  const path = PATH_BY_KIND[kind];
  return path ? hrefTo(`${path}/${id}`) : hrefTo('audit', { kind, id });
}

export function navigateTo(path: string, params?: Params): void {
  location.hash = hrefTo(path, params);
  refreshRoute();
}

/**
 * Changes the current page's parameters.
 * It adds no entry to the browser's history, since a filter changes with each keystroke.
 */
export function setParams(changes: Params): void {
  history.replaceState(null, '', hrefWithParams(changes));
  refreshRoute();
}

/** The moment that is shown, in the form that the address has: a position in the log, or else a time. */
function currentAtParam(): string | undefined {
  const { position, params } = routeStore.value;
  return position?.toString() ?? params.at;
}
