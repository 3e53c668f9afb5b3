// The search of the fleet. It runs in the browser, on agents that are already loaded.

import type { AgentSummary } from 'wakeline/browser';

/** A term in double quotes, in which `""` stands for one quote, or else a run of characters without spaces. */
const SEARCH_TERM = /"((?:[^"]|"")*)"|\S+/g;
const NEEDS_QUOTES = /[\s"]/;

/**
 * The texts are cached because the search runs over the whole fleet at every update.
 * An agent that changes is a new object, so no entry goes stale.
 */
const searchableTextCache = new WeakMap<AgentSummary, string>();

/**
 * A test of whether an agent matches every term of the search. A label, as `key=value`, must match whole, since orders
 * go to the agents that a search finds. Any other term may be part of an id, a name, a label or a capability.
 */
export function agentMatcherOf(search: string): (agent: AgentSummary) => boolean {
  const terms = [...search.matchAll(SEARCH_TERM)].map(
    ([bareTerm, quotedTerm]) => quotedTerm?.replaceAll('""', '"') ?? bareTerm,
  );
  return (agent) => terms.every((term) => matchesTerm(agent, term));
}

/** An agent's labels, each as `key=value`. */
export function labelsOf({ labels }: AgentSummary): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

/** The search term that finds the agents with this label. */
export function searchTermFor(label: string): string {
  return NEEDS_QUOTES.test(label) ? `"${label.replaceAll('"', '""')}"` : label;
}

function matchesTerm(agent: AgentSummary, term: string): boolean {
  if (term.includes('=')) return labelsOf(agent).includes(term);
  return searchableTextOf(agent).includes(term.toLowerCase());
}

function searchableTextOf(agent: AgentSummary): string {
  const cachedText = searchableTextCache.get(agent);
  if (cachedText !== undefined) return cachedText;

  const capabilityNames = agent.capabilities.flatMap(({ name, tools = [], modes = [] }) => [
    name,
    ...tools.map((tool) => tool.name),
    ...modes,
  ]);
  const text = [agent.id, agent.name, ...labelsOf(agent), ...capabilityNames].join('\n').toLowerCase();
  searchableTextCache.set(agent, text);
  return text;
}
