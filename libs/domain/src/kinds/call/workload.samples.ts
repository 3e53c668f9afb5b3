// The simulator's model calls. Users make them through the production `Meter`, to a stand-in that keeps its own bill.
import { WakelineError } from '@wakeline/domain';
import { Meter } from '@wakeline/models';

const MODEL = 'stand-in';
/** In billionths of a dollar, the price of one token of input and of output. */
const [INPUT_RATE, OUTPUT_RATE] = [1000, 4000];
const PRICE = { model: MODEL, inputUsdPerMillion: 1, outputUsdPerMillion: 4 };
const AGENT_BUDGET_USD = 0.02;
const OWNER_BUDGET_USD = 0.15;
const OWNER = 'spender';
/** A caller that waits for room asks five times a second, so a longer wait would take most of a seed's time. */
const WAIT_MS = 3000;

const costOf = ({ inputTokens, outputTokens }) => inputTokens * INPUT_RATE + outputTokens * OUTPUT_RATE;

/** Each call is under two budgets, which are set before it, and which a few calls use up. */
export async function act(user) {
  const { client, random, recentId } = user;
  const agent = recentId('caller');
  await Promise.all([
    client.prices.set(MODEL, PRICE),
    client.budgets.set(agent, { usd: AGENT_BUDGET_USD, per: 'total', agent }),
    client.budgets.set(OWNER, { usd: OWNER_BUDGET_USD, per: 'total', owner: OWNER }),
  ]);

  const demand = {
    estimatedInputTokens: 100,
    maxInputTokens: 400,
    outputLimit: random.pick([0, 200, 1000]) || undefined,
  };
  const request = { provider: 'echo', model: MODEL, operation: 'chat', demand };
  const makeCall = () => (random.chance(0.15) ? callAndDie : callAndReport)(user, { owner: OWNER, agent }, request);
  await Promise.all(Array.from({ length: random.between(1, 3) }, makeCall));
}

function useProvider({ random, recordSideEffect }, { agent }, call, { demand }) {
  const limit = call.maxOutputTokens ?? demand.outputLimit;
  const usage = {
    inputTokens: random.between(1, demand.maxInputTokens),
    outputTokens: Math.min(limit, random.between(1, 1200)),
  };
  recordSideEffect({ call: call.id, agent, nanoUsd: costOf(usage) });
  return usage;
}

async function callAndReport(user, principal, request) {
  const { client, random, pause } = user;
  const waiting = new AbortController();
  void pause(WAIT_MS).then(() => waiting.abort(new WakelineError('timeout', 'The caller has given up')));
  const call = await new Meter(client, { warn: () => undefined }).open(principal, request, waiting.signal);

  const usage = useProvider(user, principal, call, request);
  await pause(random.pick([10, 500, 7000]));
  if (!random.chance(0.2)) return call.close({ outcome: 'succeeded', usage });

  // The report has one token too many, and an admin then corrects it.
  await call.close({ outcome: 'succeeded', usage: { ...usage, inputTokens: usage.inputTokens + 1 } });
  return client.calls.correct(call.id, usage);
}

/** The caller sends no heartbeat. It may come back after its call has been taken for lost. */
async function callAndDie(user, principal, request) {
  const { client, random, pause } = user;
  const { entity: call } = await client.calls.open(crypto.randomUUID(), { for: principal, ...request, ttlMs: 2000 });
  const usage = useProvider(user, principal, call, request);
  if (random.chance(0.5)) return;
  await pause(random.between(2000, 20_000));
  await client.calls.close(call.id, { outcome: 'succeeded', usage });
}

/** Its cost is what the stand-in has billed for it, or is an estimate whose hold covers that bill. */
export function checkSettled({ id, outcome, costUsd, estimated, unconfirmedUsd }, events, history) {
  if (outcome === null) return 'is still open';
  const billed = history.sideEffects.find(({ call }) => call === id)?.nanoUsd ?? 0;
  const shown = Math.round(costUsd * 1e9);
  if (estimated) return billed > shown + Math.round(unconfirmedUsd * 1e9) ? 'was billed more than its hold' : undefined;

  const isUncorrected = shown - billed === INPUT_RATE && !events.some(({ name }) => name === 'corrected');
  return shown === billed || isUncorrected ? undefined : `shows ${shown}, and was billed ${billed}`;
}
