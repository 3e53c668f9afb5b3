import { agent, eventType, ORDERS, WakelineError, type AgentSummary, type OrderVerb } from '@wakeline/domain';
import { readAll, type Client, type Reply } from '@wakeline/sdk';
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

export async function giveOrders(
  verb: OrderVerb,
  id: string | undefined,
  input: object,
  flags: OrderFlags,
): Promise<void> {
  const { label } = flags;
  if ((id === undefined) === (label === undefined))
    throw new WakelineError('validation', "Give either an agent's id or --label");
  const client = connect(flags);
  if (id !== undefined) {
    const reply = await order(client, verb, id, input, flags);
    return flags.json ? printJson(reply) : printTable(agent.columns, [rowOf(agent.columns, reply.entity)]);
  }

  const { items } = await readAll<AgentSummary>(client, agent.name, 'list', { label });
  if (items.length === 0) throw new WakelineError('not_found', `No agent has the label ${String(label)}`);
  const slots = new Semaphore(AT_ONCE);
  const results = await Promise.all(
    items.map(({ id, state }) =>
      slots.runExclusive(async (): Promise<Result> => {
        if (!ORDERS[verb].from.includes(state)) return { id, outcome: 'skipped', detail: `it is ${state}` };
        return order(client, verb, id, input, flags).then(
          ({ entity }) => ({ id, outcome: flags.wait ? 'done' : 'ordered', detail: `it is ${entity.state}` }),
          (error: Error) => ({ id, outcome: 'failed', detail: error.message }),
        );
      }),
    ),
  );
  if (flags.json) printJson({ items: results });
  else
    printTable(
      ['id', 'outcome', 'detail'],
      results.map(({ id, outcome, detail }) => [id, outcome, printable(detail)]),
    );
  const failed = results.filter(({ outcome }) => outcome === 'failed').length;
  if (failed > 0) throw new WakelineError('conflict', `${failed} of ${results.length} agents did not ${verb}`);
}

/** Gives one order. Unless told not to wait, it returns the reply with the agent as the order left it. */
async function order(
  client: Client,
  verb: OrderVerb,
  id: string,
  input: object,
  flags: OrderFlags,
): Promise<Reply<AgentSummary>> {
  const reply = await client.agents[verb](id, input, { idempotencyKey: flags.idempotencyKey });
  if (!flags.wait) return settle(client, agent, id).then(() => reply);

  const { lease, order: open } = reply.entity;
  if (open && !lease && !flags.json && !flags.label)
    note(`no process holds ${id}; the order waits for one until ${open.deadline}`);
  const allowedMs = (open ? Date.parse(open.deadline) - Date.parse(open.at) : 0) + MARGIN_MS;
  const filter = { kind: agent.name, id, after: reply.position };
  for await (const { position, event } of client.follow(filter, { signal: AbortSignal.timeout(allowedMs) })) {
    const { to = 'retired', reason } = event.data as { to?: string; reason?: string };
    if (!['transitioned', 'retired'].some((name) => event.type === eventType(agent.name, name))) continue;
    const entity = await client.agents.get(id, { minPosition: position });
    await client.agents.events(id, { minPosition: position, limit: 1 }, { retryMs: 0 }).catch(() => undefined);
    if (to === ORDERS[verb].goal) return { ...reply, entity };
    const detail = `${id} did not ${verb}; it became ${to}${reason ? `: ${reason}` : ''}`;
    throw new WakelineError(event.data.trigger === 'order_timeout' ? 'timeout' : 'conflict', detail, {
      reason: 'order_failed',
    });
  }
  throw new WakelineError('timeout', `The order to ${verb} ${id} is in the log, but its outcome could not be read`);
}
