// The workload of calls sets the budgets. This file checks them against the stand-in provider's own bill.

/** Changes a budget's terms, and not its limit, while calls are under way. */
export function act({ client, random, recentId }) {
  const agent = recentId('caller');
  return client.budgets.set(agent, { usd: 0.02, per: 'total', agent, warnAt: random.between(50, 90) });
}

/** The bill is within the cap. The account has no hold left, and has charged each of its calls exactly once. */
export function checkSettled({ usd, agent }, events, history) {
  const bills = history.sideEffects.filter((bill) => agent === undefined || bill.agent === agent);
  const billed = bills.reduce((sum, { nanoUsd }) => sum + nanoUsd, 0);
  if (billed > Math.round(usd * 1e9)) return `has let ${billed} billionths of a dollar be billed`;

  const accountEvents = history.eventsOf('account', events.at(-1).state.account);
  const account = accountEvents.at(-1)?.state;
  if (!account) return bills.length > 0 ? 'has no account' : undefined;
  if (account.holds.length > 0) return 'still has a hold';

  const heldCalls = accountEvents.filter(({ name }) => name === 'held').map(({ data }) => data.call);
  if (new Set(heldCalls).size < heldCalls.length) return 'has held a call twice';
  const endings = heldCalls.map((call) => history.eventsOf('call', call).at(-1).state.ending);
  const confirmed = endings.filter(({ estimated }) => !estimated).reduce((sum, { cost }) => sum + cost.nanoUsd, 0);
  if (account.spent.nanoUsd !== confirmed) return `counts ${account.spent.nanoUsd}, and its calls cost ${confirmed}`;
  const estimateCount = endings.filter(({ estimated }) => estimated).length;
  return account.unconfirmed.length === estimateCount ? undefined : 'counts other unconfirmed calls than it has';
}
