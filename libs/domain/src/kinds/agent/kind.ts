import { z } from 'zod';
import type { CloudEvent } from '../../core/event.js';
import type { Command, Kind } from '../../core/kind.js';
import { Id } from '../../core/limits.js';
import { ById, entityEvents, One, page } from '../../core/query.js';
import { expire, watch } from './deadlines.js';
import {
  attach,
  detach,
  heartbeat,
  noHolderWarning,
  order,
  register,
  reregister,
  retire,
  transition,
} from './decisions.js';
import { events, StoredCapability, type AgentChange } from './events.js';
import {
  AgentFilter,
  Attach,
  Can,
  Detach,
  GiveOrder,
  Heartbeat,
  Register,
  Release,
  Retire,
  Transition,
  Wait,
} from './inputs.js';
import { narrate } from './narrate.js';
import { AgentSummary, fold, summarize, type AgentRecord } from './state.js';
import { OrderVerb } from './states.js';
import { release, wait } from './succession.js';
import { matches } from './tags.js';

const OrderReply = z.object({
  held: z.boolean().describe('Whether a process holds the agent, and so can carry the order out'),
  warning: z.string().optional().describe('If none does, when the order lapses'),
});

type OrderCommand = Omit<Command<AgentRecord>, 'input' | 'adds'> & {
  input: typeof GiveOrder;
  adds: { schema: typeof OrderReply; of(state: AgentRecord): object };
};

function orderTo(verb: OrderVerb): OrderCommand {
  return {
    help: `Order its holder to ${verb} it`,
    role: 'operator',
    input: GiveOrder,
    decide: order.bind(null, verb),
    adds: { schema: OrderReply, of: (state) => ({ held: state.lease !== null, warning: noHolderWarning(state) }) },
  };
}

function isUrgent({ name, data }: AgentChange): boolean {
  if (name === 'transitioned') return ['paused', 'stopping', 'stopped', 'failed'].includes(data.to);
  return name === 'detached' || (name === 'ordered' && data.order === 'pause');
}

export const agent = {
  name: 'agent',
  plural: 'agents',
  help: 'List, inspect and command agents',
  events,
  opensWith: 'registered',
  foldVersion: 5,
  fold,
  summary: AgentSummary,
  summarize,
  columns: ['id', 'name', 'version', 'state', 'uptimeMs', 'labels', 'reason'],
  decisive: ['registered', 'transitioned', 'retired'],
  narrate,
  watch,
  leasedBy: 'attached',
  expire,
  isUrgent,
  commands: {
    register: {
      help: 'Register an agent, or change its version, capabilities or labels',
      role: 'agent',
      input: Register,
      reads: () => ['servedConversation'],
      create: register,
      decide: reregister,
    },
    transition: { help: 'Report a move to another state', role: 'agent', input: Transition, decide: transition },
    start: orderTo('start'),
    stop: orderTo('stop'),
    pause: orderTo('pause'),
    resume: orderTo('resume'),
    retire: { help: 'Take it out of lists, and keep its history', role: 'operator', input: Retire, decide: retire },
    release: {
      help: 'Say that the holder that lost its lease is gone, so that a successor may start',
      role: 'operator',
      input: Release,
      decide: release,
    },
    attach: {
      help: 'Take the lease on it',
      role: 'agent',
      input: Attach,
      decide: attach,
      adds: {
        schema: z.object({
          lease: z.string(),
          ttlMs: z.int(),
          fence: z.int().describe('The fencing number. It is 0 in a repeated reply whose lease has ended'),
        }),
        // From the event, so that a repeat that comes late is never given a later holder's lease.
        of: ({ lease, fence }: AgentRecord, event: CloudEvent | null) => ({
          lease: event?.id,
          ttlMs: event?.data.ttlMs,
          fence: lease?.id === event?.id ? fence : 0,
        }),
      },
    },
    heartbeat: {
      help: 'Keep the lease, and learn of an open order',
      role: 'agent',
      input: Heartbeat,
      decide: heartbeat,
      adds: {
        schema: z.object({ order: OrderVerb.nullable() }),
        of: (state: AgentRecord) => ({ order: state.order?.verb ?? null }),
      },
    },
    detach: { help: 'Give up the lease', role: 'agent', input: Detach, decide: detach },
    wait: { help: 'Report that a successor waits for a lost holder', role: 'agent', input: Wait, decide: wait },
  },
  queries: {
    list: {
      help: 'List agents, in order of id',
      role: 'viewer',
      path: '',
      service: 'registry',
      input: AgentFilter,
      output: page(AgentSummary),
      matches,
    },
    get: {
      help: 'Show one agent',
      role: 'viewer',
      path: '/{id}',
      service: 'registry',
      input: One,
      output: AgentSummary,
    },
    capabilities: {
      help: 'Show what it can do',
      role: 'viewer',
      path: '/{id}/capabilities',
      service: 'registry',
      input: ById,
      output: page(StoredCapability),
      columns: ['name', 'version', 'modes', 'tools', 'description'],
    },
    can: {
      help: 'Say whether it can do one thing',
      role: 'viewer',
      path: '/{id}/can',
      service: 'registry',
      input: Can,
      output: z.object({ can: z.boolean(), has: z.array(z.string()).describe('All that it can do, by name') }),
    },
    health: {
      help: 'Succeed only while it is running and its own check passes',
      role: 'viewer',
      path: '/{id}/health',
      service: 'lifecycle',
      input: ById,
      output: z.object({ id: Id, state: z.literal('running'), healthy: z.literal(true) }),
    },
    events: entityEvents,
  },
} as const satisfies Kind<AgentRecord>;
