import type { ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { href } from '../live/route.js';
import { labelsOf, searchFor } from './search.js';

/** Each label is a link to the agents that have it. */
export function Labels({ agent }: { agent: AgentSummary }): ReactNode {
  return labelsOf(agent).map((label) => (
    <a key={label} className="tag" href={href('', { q: searchFor(label) })}>
      {label}
    </a>
  ));
}
