import type { ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { hrefTo } from '../routing/navigation.js';
import { labelsOf, searchTermFor } from './search.js';

/** An agent's labels as tags. Each tag links to a search of the fleet for the agents that have that label. */
export function LabelLinks({ agent }: { agent: AgentSummary }): ReactNode {
  return labelsOf(agent).map((label) => (
    <a key={label} className="tag" href={hrefTo('', { q: searchTermFor(label) })}>
      {label}
    </a>
  ));
}
