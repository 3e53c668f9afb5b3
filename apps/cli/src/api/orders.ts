import {
  agent,
  eventType,
  messageOf,
  ORDERS,
  WakelineError,
  type AgentSummary,
  type OrderVerb,
} from '@wakeline/domain';
import { readAll, type Client } from '@wakeline/sdk';
import { Semaphore } from 'async-mutex';
import { note, printable, printJson } from '../output.js';
import { settle, type CommandFlags } from './calls.js';
import { connect } from './connect.js';
import { printTable, rowOf } from './tables.js';

const AT_ONCE = 64;
/** Past an order's deadline, the time that Wakeline may need to record the timeout. */
const MARGIN_MS = 30_000;

export interface OrderFlags extends CommandFlags {
  label?: string[];
  wait: boolean;
}

interface Result {
  id: string;
  outcome: 'done' | 'ordered' | 'skipped' | 'failed';
  detail: string;
}

type OrderReply = Awaited<ReturnType<Client['agents'][OrderVerb]>>;

/** The events that can close an order. */
const CLOSING = ['transitioned', 'lapsed', 'retired'].map((name) => eventType(agent.name, name));

export async function giveOrders(
  verb: OrderVerb,
  id: string | undefined,
  input: object,
  flags: OrderFlags,
): Promise<void> {
  if ((id === undefined) === (flags.label === undefined))
    throw new WakelineError('validation', "Give either an agent's id or --label");
  const client = connect(flags);
  return id === undefined ? orderMany(client, verb, input, flags) : orderOne(client, verb, id, input, flags);
}

async function orderOne(client: Client, verb: OrderVerb, id: string, input: object, flags: OrderFlags): Promise<void> {
  const reply = await client.agents[verb](id, input, { idempotencyKey: flags.idempotencyKey });
  if (reply.warning && !flags.json) note(reply.warning);
  if (!flags.wait) await settle(client, agent, id);
  const entity = flags.wait ? await awaitOutcome(client, verb, reply) : reply.entity;
  if (flags.json) printJson({ ...reply, entity });
  else printTable(agent.columns, [rowOf(agent.columns, entity)]);
}

async function orderMany(client: Client, verb: OrderVerb, input: object, flags: OrderFlags): Promise<void> {
  const { label, idempotencyKey } = flags;
  const { items } = await readAll<AgentSummary>(client, agent.name, 'list', { label });
  if (items.length === 0) throw new WakelineError('not_found', `No agent has the label ${String(label)}`);
  // Waiting has slots of its own, so agents that nobody holds don't delay the orders to the others.
  const sending = new Semaphore(AT_ONCE);
  const waiting = new Semaphore(AT_ONCE);

  async function resultFor({ id, state }: AgentSummary): Promise<Result> {
    if (!ORDERS[verb].from.includes(state)) return { id, outcome: 'skipped', detail: `it is ${state}` };
    try {
      const reply = await sending.runExclusive(() => client.agents[verb](id, input, { idempotencyKey }));
      if (!flags.wait) {
        await waiting.runExclusive(() => settle(client, agent, id));
        return { id, outcome: 'ordered', detail: reply.warning ?? `it is ${reply.entity.state}` };
      }
      const entity = await waiting.runExclusive(() => awaitOutcome(client, verb, reply));
      return { id, outcome: 'done', detail: `it is ${entity.state}` };
    } catch (error) {
      return { id, outcome: 'failed', detail: messageOf(error) };
    }
  }

  const results = await Promise.all(items.map(resultFor));
  const rows = results.map(({ id, outcome, detail }) => [id, outcome, printable(detail)]);
  if (flags.json) printJson({ items: results });
  else printTable(['id', 'outcome', 'detail'], rows);
  const failed = results.filter(({ outcome }) => outcome === 'failed').length;
  if (failed > 0) throw new WakelineError('conflict', `${failed} of ${results.length} agents did not ${verb}`);
}

/** Returns the agent once the order is carried out, and throws if the order ends in any other way. */
async function awaitOutcome(client: Client, verb: OrderVerb, reply: OrderReply): Promise<AgentSummary> {
  const { id, order } = reply.entity;
  const allowedMs = (order ? Date.parse(order.deadline) - Date.parse(order.at) : 0) + MARGIN_MS;
  const filter = { kind: agent.name, id, after: reply.position };
  for await (const { position, event } of client.follow(filter, { signal: AbortSignal.timeout(allowedMs) })) {
    if (!CLOSING.includes(event.type)) continue;
    const entity = await client.agents.get(id, { minPosition: position });
    // The next command may be `why`, which should find this event in the audit trail.
    await client.agents.events(id, { minPosition: position, limit: 1 }, { retryMs: 0 }).catch(() => undefined);
    const { to = 'retired', reason, trigger } = event.data as { to?: string; reason?: string; trigger?: string };
    if (trigger === 'order_lapsed' || event.type === eventType(agent.name, 'lapsed')) {
      const state = entity.reason ? `${entity.state}: ${entity.reason}` : entity.state;
      const detail = `${id} did not ${verb}: no process holds it, so the order lapsed. It is still ${state}`;
      throw new WakelineError('timeout', detail, { reason: 'order_lapsed' });
    }
    if (to === ORDERS[verb].goal) return entity;
    const detail = `${id} did not ${verb}; it became ${to}${reason ? `: ${reason}` : ''}`;
    throw new WakelineError(trigger === 'order_timeout' ? 'timeout' : 'conflict', detail, { reason: 'order_failed' });
  }
  throw new WakelineError('timeout', `The order to ${verb} ${id} is in the log, but its outcome could not be read`);
}
