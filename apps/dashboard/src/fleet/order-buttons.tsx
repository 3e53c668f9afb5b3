import type { ReactNode } from 'react';
import { ORDERS, type AgentSummary, type OrderVerb } from 'wakeline/browser';
import { client } from '../api/client.js';
import { CommandButton } from '../ui/buttons.js';
import { capitalize, formatCount, formatNames, formatNumber } from '../ui/format.js';
import { showErrorToast, showToast } from '../ui/toasts.js';

const ORDER_VERBS = ['start', 'resume', 'pause', 'stop'] as const;
/** Fewer than a browser's six connections to one host, so that the page stays live while orders are sent. */
const MAX_CONCURRENT_ORDERS = 4;
const MAX_NAMES_IN_CONFIRMATION = 30;

/** What became of one order to several agents. */
interface OrderResults {
  /** The ids of agents whose holder, the process that runs the agent, will carry the order out. */
  ordered: string[];
  /** The ids of agents that got the order, but that no process holds. */
  withoutHolder: string[];
  /** The agents whose state does not allow the order, each as `id (state)`. */
  skipped: string[];
  /** A sentence for each agent whose order failed. */
  refusals: string[];
}

/** A button for each order that any of these agents can take. The order goes only to the agents that can take it. */
export function OrderButtons({ agents }: { agents: AgentSummary[] }): ReactNode {
  const isBulk = agents.length > 1;
  return ORDER_VERBS.map((verb) => {
    const ids = agents.filter((agent) => canTakeOrder(agent, verb)).map(({ id }) => id);
    if (ids.length === 0) return null;

    // One agent's Start, Pause and Resume share a key, so the button keeps the keyboard's focus as its verb changes.
    const key = isBulk || verb === 'stop' ? verb : 'next';
    const question = `${capitalize(verb)} ${formatCount(ids.length, 'agent')}?\n${formatNames(ids, MAX_NAMES_IN_CONFIRMATION)}`;
    const giveOrder = async (reason: string | undefined): Promise<void> => {
      const results = await sendOrders(verb, agents, reason);
      reportResults(verb, results, isBulk);
    };
    return (
      <CommandButton
        key={key}
        requires={`agent.${verb}`}
        onPress={giveOrder}
        aria-label={isBulk ? undefined : `${capitalize(verb)} ${ids.join()}`}
        confirmText={ids.length > 1 ? question : undefined}
        noteLabel="Reason"
      >
        {capitalize(verb)} {isBulk && formatNumber(ids.length)}
      </CommandButton>
    );
  });
}

function canTakeOrder({ state }: AgentSummary, verb: OrderVerb): boolean {
  return ORDERS[verb].from.includes(state);
}

async function sendOrders(verb: OrderVerb, agents: AgentSummary[], reason: string | undefined): Promise<OrderResults> {
  const results: OrderResults = { ordered: [], withoutHolder: [], skipped: [], refusals: [] };

  // The concurrent loops share this iterator, so exactly one loop takes each agent.
  const queue = agents.values();
  const drainQueue = async (): Promise<void> => {
    for (const agent of queue) {
      if (!canTakeOrder(agent, verb)) {
        results.skipped.push(`${agent.id} (${agent.state})`);
        continue;
      }
      try {
        const { held } = await client.agents[verb](agent.id, { reason });
        if (held) results.ordered.push(agent.id);
        else results.withoutHolder.push(agent.id);
      } catch (error) {
        results.refusals.push(`Refused for ${agent.id}: ${(error as Error).message}`);
      }
    }
  };

  await Promise.all(Array.from({ length: MAX_CONCURRENT_ORDERS }, drainQueue));
  return results;
}

/** Shows a toast for the successes, and another that names every agent that the order will not reach. */
function reportResults(verb: OrderVerb, results: OrderResults, isBulk: boolean): void {
  const { ordered, withoutHolder, skipped, refusals } = results;
  if (ordered.length > 0) {
    const recipients = isBulk ? formatCount(ordered.length, 'agent') : ordered.join();
    showToast(`Ordered ${recipients} to ${verb}`);
  }

  const problems = [...refusals];
  if (withoutHolder.length > 0) {
    problems.push(`No process holds ${withoutHolder.join(', ')}. The order to ${verb} lapses unless one takes it.`);
  }
  if (skipped.length > 0) problems.push(`Skipped ${skipped.join(', ')}.`);
  if (problems.length > 0) showErrorToast(problems.join('\n'));
}
