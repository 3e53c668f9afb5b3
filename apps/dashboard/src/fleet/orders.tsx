import type { ReactNode } from 'react';
import { ORDERS, type AgentSummary, type OrderVerb } from 'wakeline/browser';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { capital, counted, number } from '../ui/format.js';
import { notify } from '../ui/notices.js';

/** Fewer than a browser's connections to one host, so that the page stays live. */
const AT_ONCE = 4;

async function order(verb: OrderVerb, ids: string[]): Promise<void> {
  const [queue, refusals] = [ids.values(), [] as string[]];
  const work = async (): Promise<void> => {
    for (const id of queue) await client.agents[verb](id).catch(({ message }: Error) => refusals.push(message));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const given = ids.length - refusals.length;
  if (given > 0) notify(`Ordered ${ids.length === 1 ? ids.join() : counted(given, 'agent')} to ${verb}`);
  if (refusals.length > 0)
    throw new Error(
      `${ids.length > 1 ? `${number(refusals.length)} refused. ` : ''}${refusals.slice(0, 3).join('\n')}`,
    );
}

/** A button for each order that any of these agents can take. It goes only to those that can. */
export function Orders({ agents }: { agents: AgentSummary[] }): ReactNode {
  return (['start', 'resume', 'pause', 'stop'] as const).map((verb) => {
    const ids = agents.filter(({ state }) => ORDERS[verb].from.includes(state)).map(({ id }) => id);
    const many = agents.length > 1;
    return (
      ids.length > 0 && (
        <Action
          // One agent's button stays as its verb changes, and the keyboard's place with it.
          key={many || verb === 'stop' ? verb : 'next'}
          run={() => order(verb, ids)}
          aria-label={many ? undefined : `${capital(verb)} ${ids.join()}`}
          confirm={ids.length > 1 ? `${capital(verb)} ${counted(ids.length, 'agent')}?` : undefined}
        >
          {capital(verb)} {many && number(ids.length)}
        </Action>
      )
    );
  });
}
