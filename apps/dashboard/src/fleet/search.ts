import type { AgentSummary } from 'wakeline/browser';

const texts = new WeakMap<AgentSummary, string>();

/** An agent's labels, each as `key=value`. */
export function labelsOf({ labels }: AgentSummary): string[] {
  return Object.entries(labels).map((pair) => pair.join('='));
}

/** The search that finds the agents with this label. */
export function searchFor(label: string): string {
  return /[\s"]/.test(label) ? `"${label.replaceAll('"', '""')}"` : label;
}

function textOf(agent: AgentSummary): string {
  let text = texts.get(agent);
  if (text === undefined) {
    const capabilities = agent.capabilities.flatMap(({ name, tools = [], modes = [] }) => [
      name,
      ...tools.map((tool) => tool.name),
      ...modes,
    ]);
    text = [agent.id, agent.name, ...labelsOf(agent), ...capabilities].join('\n').toLowerCase();
    texts.set(agent, text);
  }
  return text;
}

/**
 * An agent must match every term. A label, as `key=value`, must match whole, since orders go to what a search finds.
 * Any other term may be part of a name. Double quotes hold a term with spaces together.
 */
export function matcherOf(search: string): (agent: AgentSummary) => boolean {
  const terms = [...search.matchAll(/"((?:[^"]|"")*)"|\S+/g)].map(
    ([bare, quoted]) => quoted?.replaceAll('""', '"') ?? bare,
  );
  return (agent) =>
    terms.every((term) =>
      term.includes('=') ? labelsOf(agent).includes(term) : textOf(agent).includes(term.toLowerCase()),
    );
}
