import {
  agent,
  eventType,
  messageOf,
  ORDERS,
  WakelineError,
  type AgentSummary,
  type CloudEvent,
  type OrderVerb,
} from '@wakeline/domain';
import { readAll, type Client } from '@wakeline/sdk';
import { Semaphore } from 'async-mutex';
import { printJson, printNote, sanitizeLine } from '../output.js';
import { createClient } from './create-client.js';
import type { CommandFlags } from './run-command.js';
import { printRecords, printTable } from './tables.js';
import { waitForEntityInViews } from './wait-for-views.js';

const MAX_CONCURRENT_ORDERS = 64;
/** The time that Wakeline may need, after an order's deadline, to record the timeout. */
const DEADLINE_MARGIN_MS = 30_000;
/** The events that can close an order. */
const CLOSING_EVENT_TYPES = ['transitioned', 'lapsed', 'retired'].map((name) => eventType(agent.name, name));

export interface OrderFlags extends CommandFlags {
  label?: string[];
  wait: boolean;
}

interface OrderResult {
  id: string;
  outcome: 'done' | 'ordered' | 'skipped' | 'failed';
  detail: string;
}

type OrderReply = Awaited<ReturnType<Client['agents'][OrderVerb]>>;

/**
 * `wakeline agent start|stop|pause|resume`: gives an order to one agent, or to all agents that have a label.
 * The process that holds an agent carries the order out later, and unless `--no-wait` is given, this waits for that.
 */
export async function giveOrders(
  verb: OrderVerb,
  id: string | undefined,
  input: object,
  flags: OrderFlags,
): Promise<void> {
  const hasId = id !== undefined;
  const hasLabel = flags.label !== undefined;
  if (hasId === hasLabel) throw new WakelineError('validation', "Give either an agent's id or --label");

  const client = createClient(flags);
  if (hasId) await orderOneAgent(client, verb, id, input, flags);
  else await orderLabelledAgents(client, verb, input, flags);
}

async function orderOneAgent(
  client: Client,
  verb: OrderVerb,
  id: string,
  input: object,
  flags: OrderFlags,
): Promise<void> {
  const reply = await client.agents[verb](id, input, { idempotencyKey: flags.idempotencyKey });
  if (reply.warning && !flags.json) printNote(reply.warning);

  let { entity } = reply;
  if (flags.wait) entity = await waitUntilCarriedOut(client, verb, reply);
  else await waitForEntityInViews(client, agent, id);

  if (flags.json) printJson({ ...reply, entity });
  else printRecords(agent.columns, [entity]);
}

async function orderLabelledAgents(client: Client, verb: OrderVerb, input: object, flags: OrderFlags): Promise<void> {
  const { label, idempotencyKey } = flags;
  const { items: agents } = await readAll<AgentSummary>(client, agent.name, 'list', { label });
  if (agents.length === 0) throw new WakelineError('not_found', `No agent has the label ${String(label)}`);

  // Waiting has its own slots, so that an agent with no holder does not delay the orders to the other agents.
  const sendSlots = new Semaphore(MAX_CONCURRENT_ORDERS);
  const waitSlots = new Semaphore(MAX_CONCURRENT_ORDERS);

  async function orderAgent({ id, state }: AgentSummary): Promise<OrderResult> {
    if (!ORDERS[verb].from.includes(state)) return { id, outcome: 'skipped', detail: `it is ${state}` };
    try {
      const reply = await sendSlots.runExclusive(() => client.agents[verb](id, input, { idempotencyKey }));
      if (!flags.wait) {
        await waitSlots.runExclusive(() => waitForEntityInViews(client, agent, id));
        return { id, outcome: 'ordered', detail: reply.warning ?? `it is ${reply.entity.state}` };
      }
      const entity = await waitSlots.runExclusive(() => waitUntilCarriedOut(client, verb, reply));
      return { id, outcome: 'done', detail: `it is ${entity.state}` };
    } catch (error) {
      return { id, outcome: 'failed', detail: messageOf(error) };
    }
  }

  const results = await Promise.all(agents.map(orderAgent));
  const rows = results.map(({ id, outcome, detail }) => [id, outcome, sanitizeLine(detail)]);
  if (flags.json) printJson({ items: results });
  else printTable(['id', 'outcome', 'detail'], rows);

  const failedCount = results.filter(({ outcome }) => outcome === 'failed').length;
  if (failedCount > 0) {
    throw new WakelineError('conflict', `${failedCount} of ${results.length} agents did not ${verb}`);
  }
}

/** Returns the agent once the order is carried out, and throws if the order ends in any other way. */
async function waitUntilCarriedOut(client: Client, verb: OrderVerb, reply: OrderReply): Promise<AgentSummary> {
  const { id, order } = reply.entity;
  const orderTimeoutMs = order ? Date.parse(order.deadline) - Date.parse(order.at) : 0;
  const signal = AbortSignal.timeout(orderTimeoutMs + DEADLINE_MARGIN_MS);
  const filter = { kind: agent.name, id, after: reply.position };

  for await (const { position, event } of client.follow(filter, { signal })) {
    if (!CLOSING_EVENT_TYPES.includes(event.type)) continue;
    const entity = await client.agents.get(id, { minPosition: position });
    // This query waits until the audit trail has the event, since the user's next command may be `wakeline why`.
    await client.agents.events(id, { minPosition: position, limit: 1 }, { retryMs: 0 }).catch(() => undefined);
    assertCarriedOut(verb, entity, event);
    return entity;
  }
  throw new WakelineError('timeout', `The order to ${verb} ${id} is in the log, but its outcome could not be read`);
}

function assertCarriedOut(verb: OrderVerb, entity: AgentSummary, closingEvent: CloudEvent): void {
  const { id } = entity;
  // The event `retired` has no `to`.
  const { to = 'retired', reason, trigger } = closingEvent.data as { to?: string; reason?: string; trigger?: string };

  // An order lapses if no process takes it in time.
  const hasLapsed = trigger === 'order_lapsed' || closingEvent.type === eventType(agent.name, 'lapsed');
  if (hasLapsed) {
    const state = entity.reason ? `${entity.state}: ${entity.reason}` : entity.state;
    const message = `${id} did not ${verb}: no process holds it, so the order lapsed. It is still ${state}`;
    throw new WakelineError('timeout', message, { reason: 'order_lapsed' });
  }

  if (to !== ORDERS[verb].goal) {
    const message = `${id} did not ${verb}; it became ${to}${reason ? `: ${reason}` : ''}`;
    throw new WakelineError(trigger === 'order_timeout' ? 'timeout' : 'conflict', message, { reason: 'order_failed' });
  }
}
