// Finds out whom a call is for, whether that principal may call now, and which caps of its own it has.
import { loadOrThrow, refuse, toNanoUsd, type DomainReader, type Refusal } from '../../core/index.js';
import type { Cap } from '../account/cap.js';
import { readAgent } from '../agent/facts.js';
import type { AgentRecord } from '../agent/state.js';
import { readOwnerCaps } from '../conversation/budget.js';
import { CONVERSATION } from '../conversation/state.js';
import { KEY } from '../key/state.js';
import { RUN, type RunRecord } from '../run/state.js';
import { isTokenActive, TOKEN } from '../token/state.js';
import type { Principal } from './inputs.js';
import type { CallScope } from './scope.js';

/** The reason of a refusal for a call's own token, and not for the token of the proxy that opens the call. */
export const CALLER_TOKEN_ENDED = 'caller_token_ended';

const HALTED_STATES: readonly AgentRecord['state'][] = ['paused', 'stopping', 'stopped', 'failed'];

export interface CallRights {
  scope: CallScope;
  /** The caps that don't come from the kind `budget`. */
  ownCaps: Cap[];
  /** Why the principal may not call now. */
  refusal: Refusal | undefined;
}

export function readCallRights(principal: Principal, reader: DomainReader, nowMs: number): Promise<CallRights> {
  if ('key' in principal) return readCallRightsOfKey(principal.key, reader);
  if ('run' in principal) return readCallRightsOfRun(principal, reader);
  if ('conversation' in principal) return readCallRightsOfConversation(principal, reader, nowMs);
  return readCallRightsOfToken(principal, reader, nowMs);
}

async function readCallRightsOfKey(id: string, reader: DomainReader): Promise<CallRights> {
  // A key never changes, so the cache can't be stale.
  const key = reader.cachedState(KEY, id) ?? (await loadOrThrow(reader, KEY, id));
  const { owner, run, lease, board, item } = key;
  if (run !== undefined) return readCallRightsOfRun({ run, lease }, reader);

  const agent = await readAgent(reader, key.agent);
  const scope = { source: 'proxy' as const, owner, agent: key.agent, labels: labelsOf(agent), runs: [], board, item };
  const refusal = refuseIfHalted(agent) ?? refuseIfLeaseEnded(`the agent ${key.agent}`, agent, lease);
  return { scope, ownCaps: [], refusal };
}

/** The proxy has checked the token, but may have cached the answer. So a revocation is checked here. */
async function readCallRightsOfToken(
  principal: Extract<Principal, { owner: string }>,
  reader: DomainReader,
  nowMs: number,
): Promise<CallRights> {
  const [agent, token] = await Promise.all([
    principal.agent === undefined ? undefined : readAgent(reader, principal.agent),
    principal.token === undefined ? undefined : loadOrThrow(reader, TOKEN, principal.token),
  ]);
  const scope = {
    source: 'proxy' as const,
    owner: principal.owner,
    agent: principal.agent,
    labels: labelsOf(agent),
    runs: [],
  };
  if (token && !isTokenActive(token, nowMs)) {
    const refusal = refuse(CALLER_TOKEN_ENDED, `The token ${token.id} is revoked or has expired`, 'unauthenticated');
    return { scope, ownCaps: [], refusal };
  }
  return { scope, ownCaps: [], refusal: refuseIfHalted(agent) };
}

/** A paused agent is not checked here. Its runs stop between steps, where a refusal would fail them. */
async function readCallRightsOfRun(
  principal: { run: string; lease: string },
  reader: DomainReader,
): Promise<CallRights> {
  const run = await loadOrThrow(reader, RUN, principal.run);
  const [agent, ancestors] = await Promise.all([readAgent(reader, run.agent), readAncestors(run, reader)]);
  const family = [run, ...ancestors];
  const runs = family.map(({ id }) => id);
  return {
    scope: {
      source: 'run',
      owner: run.startedBy,
      agent: run.agent,
      labels: labelsOf(agent),
      runs,
    },
    ownCaps: family.flatMap(capsOfRun),
    refusal: refuseIfLeaseEnded(`the run ${run.id}`, run, principal.lease),
  };
}

/** The parent, and then each run above it. Only their budgets are needed, which never change, so the cache will do. */
async function readAncestors({ flow }: RunRecord, reader: DomainReader): Promise<RunRecord[]> {
  if (!flow.parent) return [];
  const parent = reader.cachedState(RUN, flow.parent.run) ?? (await loadOrThrow(reader, RUN, flow.parent.run));
  return [parent, ...(await readAncestors(parent, reader))];
}

/** A run may have used tokens before its first call in the ledger, under an earlier release or another worker. */
function capsOfRun({ id, origin, budget, usage }: RunRecord): Cap[] {
  const caps: Cap[] = [];
  if (budget.tokens !== undefined) {
    const name = `the budget.tokens of the run ${id}`;
    const opening = { nanoUsd: 0, tokens: usage.tokens };
    const limit = { tokens: budget.tokens };
    caps.push({ account: `run-tokens-${origin.id}`, name, period: '', limit, opening, isHard: false });
  }
  if (budget.usd !== undefined) {
    const name = `the budget.usd of the run ${id}`;
    const limit = { nanoUsd: toNanoUsd(budget.usd) };
    caps.push({ account: `run-usd-${origin.id}`, name, period: '', limit, isHard: true });
  }
  return caps;
}

async function readCallRightsOfConversation(
  principal: { conversation: string; lease: string },
  reader: DomainReader,
  nowMs: number,
): Promise<CallRights> {
  const conversation = await loadOrThrow(reader, CONVERSATION, principal.conversation);
  const { owner, agent } = conversation;
  return {
    scope: { source: 'conversation', owner, agent: agent ?? undefined, labels: [], runs: [] },
    ownCaps: await readOwnerCaps(conversation, reader, nowMs),
    refusal: refuseIfLeaseEnded('the conversation', conversation, principal.lease),
  };
}

function labelsOf(agent: AgentRecord | undefined): string[] {
  return Object.entries(agent?.labels ?? {}).map(([key, value]) => `${key}=${value}`);
}

/** An order counts from the moment that it is given, since a holder that is cut off never carries it out. */
function refuseIfHalted(agent: AgentRecord | undefined): Refusal | undefined {
  if (!agent) return undefined;
  const halted = (why: string): Refusal =>
    refuse('agent_halted', `The agent ${agent.id} ${why}, so it may not call a model`, 'forbidden');

  if (agent.retired) return halted('is retired');
  if (agent.standingOrder) return halted(`was ordered to ${agent.standingOrder}`);
  // A resumed program runs before its holder has reported that, and must not be refused meanwhile.
  const isBeingResumed = agent.order?.verb === 'resume';
  return HALTED_STATES.includes(agent.state) && !isBeingResumed ? halted(`is ${agent.state}`) : undefined;
}

function refuseIfLeaseEnded(
  name: string,
  entity: { lease: { id: string } | null } | undefined,
  lease: string,
): Refusal | undefined {
  if (entity?.lease?.id === lease) return undefined;
  return refuse('lease_lost', `The lease on ${name} has ended, so its holder may not call a model`, 'forbidden');
}
