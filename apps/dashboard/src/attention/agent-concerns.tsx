import type { AgentSummary } from 'wakeline/browser';
import { explainSuccessorWait, ReleaseAgentButton } from '../agent/lost-holder.js';
import { hrefTo } from '../routing/navigation.js';
import { formatCount } from '../ui/format.js';
import { MAX_CONCERNS_PER_CATEGORY, truncateConcerns, type Concern } from './concern.js';

/**
 * The "Needs attention" rows for agents: first the agents whose successor can't start, then the other failed agents.
 */
export function agentConcernsOf(agents: AgentSummary[]): Concern[] {
  const withoutSuccessor = agents.filter(({ lostHolder }) => !lostHolder?.successor);
  return [...waitingSuccessorConcernsOf(agents), ...failureConcernsOf(withoutSuccessor)];
}

function waitingSuccessorConcernsOf(agents: AgentSummary[]): Concern[] {
  const concerns: Concern[] = [];
  for (const agent of agents) {
    if (!agent.lostHolder?.successor) continue;
    concerns.push({
      tone: 'attention',
      subject: agent.id,
      href: hrefTo(`agents/${agent.id}`),
      status: 'has a successor that waits',
      detail: explainSuccessorWait(agent.lostHolder),
      since: agent.updatedAt,
      actions: <ReleaseAgentButton agent={agent} />,
    });
  }
  return truncateConcerns(concerns, { subject: 'More successors', href: hrefTo('', { state: 'failed' }) });
}

function failureConcernsOf(agents: AgentSummary[]): Concern[] {
  // An order changes a failed agent's state at once, but fixes nothing until a process takes the order.
  // Until then, `lapsesTo` has the state from before the order.
  const failed = agents.filter(({ state, order }) => state === 'failed' || order?.lapsesTo?.state === 'failed');
  failed.sort((a, b) => (a.updatedAt < b.updatedAt ? 1 : -1));

  const concerns = failed.slice(0, MAX_CONCERNS_PER_CATEGORY).map(({ id, reason, updatedAt }): Concern => ({
    tone: 'bad',
    subject: id,
    href: hrefTo(`agents/${id}`),
    status: 'failed',
    detail: reason,
    since: updatedAt,
  }));

  const omittedCount = failed.length - MAX_CONCERNS_PER_CATEGORY;
  if (omittedCount > 0) {
    const subject = formatCount(omittedCount, 'more agent');
    concerns.push({ tone: 'bad', subject, href: hrefTo('', { state: 'failed' }), status: 'failed' });
  }
  return concerns;
}
