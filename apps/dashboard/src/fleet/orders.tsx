import type { ReactNode } from 'react';
import { ORDERS, type AgentSummary, type OrderVerb } from 'wakeline/browser';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { capital, counted, number, someOf } from '../ui/format.js';
import { notify } from '../ui/notices.js';

/** Fewer than a browser's connections to one host, so that the page stays live. */
const AT_ONCE = 4;

const NAMES_IN_QUESTION = 30;

/** Gives the order to each agent that can take it, and names every agent that it will not reach. */
async function order(verb: OrderVerb, agents: AgentSummary[], reason: string | undefined): Promise<void> {
  const given: string[] = [];
  const unheld: string[] = [];
  const skipped: string[] = [];
  const refused: string[] = [];
  const queue = agents.values();
  const work = async (): Promise<void> => {
    for (const agent of queue) {
      if (!canTake(verb, agent)) {
        skipped.push(`${agent.id} (${agent.state})`);
        continue;
      }
      try {
        const { held } = await client.agents[verb](agent.id, { reason });
        (held ? given : unheld).push(agent.id);
      } catch (error) {
        refused.push(`Refused for ${agent.id}: ${(error as Error).message}`);
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  if (given.length > 0)
    notify(`Ordered ${agents.length === 1 ? given.join() : counted(given.length, 'agent')} to ${verb}`);
  const troubles = [...refused];
  if (unheld.length > 0)
    troubles.push(`No process holds ${unheld.join(', ')}. The order to ${verb} lapses unless one takes it.`);
  if (skipped.length > 0) troubles.push(`Skipped ${skipped.join(', ')}.`);
  if (troubles.length > 0) notify(troubles.join('\n'), true);
}

function canTake(verb: OrderVerb, { state }: AgentSummary): boolean {
  return ORDERS[verb].from.includes(state);
}

/** A button for each order that any of these agents can take. It goes only to those that can. */
export function Orders({ agents }: { agents: AgentSummary[] }): ReactNode {
  return (['start', 'resume', 'pause', 'stop'] as const).map((verb) => {
    const ids = agents.filter((agent) => canTake(verb, agent)).map(({ id }) => id);
    const many = agents.length > 1;
    const question = `${capital(verb)} ${counted(ids.length, 'agent')}?\n${someOf(ids, NAMES_IN_QUESTION)}`;
    return (
      ids.length > 0 && (
        <Action
          // One agent's button stays as its verb changes, and the keyboard's place with it.
          key={many || verb === 'stop' ? verb : 'next'}
          need={`agent.${verb}`}
          run={(reason) => order(verb, agents, reason)}
          aria-label={many ? undefined : `${capital(verb)} ${ids.join()}`}
          confirm={ids.length > 1 ? question : undefined}
          note="Reason"
        >
          {capital(verb)} {many && number(ids.length)}
        </Action>
      )
    );
  });
}
