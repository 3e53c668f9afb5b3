import { z } from 'zod';
import { ById, defineKind, entityEvents, Id, One, OrderVerb, page } from '../../core/index.js';
import type { Command, CommandResult } from '../../core/index.js';
import { attach, detach, noHolderWarning, order, register, reregister, retire, transition } from './decisions.js';
import { events, StoredCapability, type AgentChange } from './events.js';
import { servedConversation } from './facts.js';
import { fold } from './fold.js';
import { health } from './health.js';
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
import { agentLease } from './lease.js';
import { narrate } from './narrate.js';
import { AgentSummary, summarize, type AgentRecord } from './state.js';
import { release, wait } from './succession.js';
import { matches } from './tags.js';
import { timers } from './timers.js';

const OrderReply = z.object({
  held: z.boolean().describe('Whether a process holds the agent, and so can carry the order out'),
  warning: z.string().optional().describe('If none does, when the order lapses'),
});

interface OrderCommand extends Pick<Command<AgentRecord>, 'help' | 'role' | 'decide'> {
  input: typeof GiveOrder;
  adds: { schema: typeof OrderReply; of(result: CommandResult<AgentRecord>): object };
}

function orderTo(verb: OrderVerb): OrderCommand {
  return {
    help: `Order its holder to ${verb} it`,
    role: 'operator',
    input: GiveOrder,
    decide: order.bind(null, verb),
    adds: { schema: OrderReply, of: ({ state }) => ({ held: state.lease !== null, warning: noHolderWarning(state) }) },
  };
}

function isUrgent({ name, data }: AgentChange): boolean {
  if (name === 'transitioned') return ['paused', 'stopping', 'stopped', 'failed'].includes(data.to);
  return name === 'detached' || (name === 'ordered' && data.order === 'pause');
}

export const agent = defineKind({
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
  lease: agentLease,
  timers,
  view: { service: 'registry' },
  isUrgent,
  commands: {
    register: {
      help: 'Register an agent, or change its version, capabilities or labels',
      role: 'agent',
      input: Register,
      facts: { servedConversation },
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
        of: ({ state, event }: CommandResult<AgentRecord>) => ({
          lease: event?.id,
          ttlMs: event?.data.ttlMs,
          fence: state.lease?.id === event?.id ? state.fence : 0,
        }),
      },
    },
    heartbeat: {
      help: 'Keep the lease, and learn of an open order',
      role: 'agent',
      input: Heartbeat,
      decide: agentLease.heartbeat,
      adds: {
        schema: z.object({ order: OrderVerb.nullable() }),
        of: ({ state }: CommandResult<AgentRecord>) => ({ order: state.order?.verb ?? null }),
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
      answer: health,
    },
    events: entityEvents,
  },
});
