import { z } from 'zod';
import {
  EntityQueryInput,
  defineKind,
  entityEventsQuery,
  Id,
  GetEntityInput,
  OrderVerb,
  pageSchemaOf,
} from '../../core/index.js';
import type { Command, CommandResult } from '../../core/index.js';
import { attach, detach, giveOrder, noHolderWarning, retire, transition } from './decisions.js';
import { agentErasure, deleteAgent, hasLivingConversation } from './erasure.js';
import { events, StoredCapability, type AgentChange } from './events.js';
import { servedConversation } from './facts.js';
import { fold } from './fold.js';
import { answerHealth } from './health.js';
import {
  AgentFilter,
  AgentHeartbeatInput,
  AttachAgentInput,
  CheckCapabilityInput,
  DetachAgentInput,
  OrderAgentInput,
  RegisterAgentInput,
  ReleaseAgentInput,
  RetireAgentInput,
  TransitionAgentInput,
  WaitForLostHolderInput,
} from './inputs.js';
import { agentLease } from './lease.js';
import { narrate } from './narrate.js';
import { register, reregister } from './registration.js';
import { AgentSummary, summarize, type AgentRecord } from './state.js';
import { recordWaitingSuccessor, releaseLostHolder } from './succession.js';
import { matchesFilter } from './tags.js';
import { timers } from './timers.js';

const OrderReply = z.object({
  held: z.boolean().describe('Whether a process holds the agent, and so can carry the order out'),
  warning: z.string().optional().describe('If no process holds the agent: when the order lapses'),
});

interface OrderCommand extends Pick<Command<AgentRecord>, 'help' | 'role' | 'decide'> {
  input: typeof OrderAgentInput;
  replyFields: { schema: typeof OrderReply; of(result: CommandResult<AgentRecord>): object };
}

/** Builds the command `start`, `stop`, `pause` or `resume`. */
function orderCommand(verb: OrderVerb): OrderCommand {
  return {
    help: `Order an agent's holder to ${verb} the agent`,
    role: 'operator',
    input: OrderAgentInput,
    decide: giveOrder.bind(null, verb),
    replyFields: {
      schema: OrderReply,
      of: ({ state }) => ({ held: state.lease !== null, warning: noHolderWarning(state) }),
    },
  };
}

const attachReplyFields = {
  schema: z.object({
    lease: z.string(),
    ttlMs: z.int(),
    fence: z.int().describe('The fencing number. It is 0 in the reply to a duplicate whose lease has ended'),
  }),
  // The lease comes from the event and not from the state, so that a late duplicate never gets a later holder's lease.
  of: ({ state, event }: CommandResult<AgentRecord>) => ({
    lease: event?.id,
    ttlMs: event?.data.ttlMs,
    fence: state.lease?.id === event?.id ? state.fence : 0,
  }),
};

/** The events that stop or pause an agent must be stored even when the store is full. */
function isUrgent({ name, data }: AgentChange): boolean {
  if (name === 'transitioned') return ['paused', 'stopping', 'stopped', 'failed'].includes(data.to);
  return name === 'detached' || (name === 'ordered' && data.order === 'pause');
}

/**
 * The kind `agent`: a program that Wakeline knows by an id, and whose state it tracks. One process at a time holds the
 * agent under a lease. Operators give orders, and the holder carries them out and reports each transition.
 */
export const agent = defineKind({
  name: 'agent',
  plural: 'agents',
  help: 'List, inspect and command agents',
  events,
  openingEvent: 'registered',
  foldVersion: 6,
  fold,
  summary: AgentSummary,
  summarize,
  columns: ['id', 'name', 'version', 'state', 'uptimeMs', 'labels', 'reason'],
  decisiveEvents: ['registered', 'transitioned', 'retired'],
  narrate,
  lease: agentLease,
  timers,
  erasure: agentErasure,
  view: { service: 'registry' },
  isUrgent,
  commands: {
    register: {
      help: 'Register an agent, or change its version, capabilities or labels',
      role: 'agent',
      input: RegisterAgentInput,
      facts: { servedConversation },
      create: register,
      decide: reregister,
    },
    transition: {
      help: 'Report a transition to another state',
      role: 'agent',
      input: TransitionAgentInput,
      decide: transition,
    },
    start: orderCommand('start'),
    stop: orderCommand('stop'),
    pause: orderCommand('pause'),
    resume: orderCommand('resume'),
    retire: {
      help: 'Take an agent out of lists, and keep its history',
      role: 'operator',
      input: RetireAgentInput,
      decide: retire,
    },
    delete: {
      help: 'Erase a retired agent for good. Its id can never be used again',
      role: 'operator',
      input: z.strictObject({}),
      facts: { hasLivingConversation },
      decide: deleteAgent,
    },
    release: {
      help: 'Declare that the holder that lost its lease is gone, so that a successor may start',
      role: 'operator',
      input: ReleaseAgentInput,
      decide: releaseLostHolder,
    },
    attach: {
      help: 'Take the lease on an agent',
      role: 'agent',
      input: AttachAgentInput,
      decide: attach,
      replyFields: attachReplyFields,
    },
    heartbeat: {
      help: 'Keep the lease, and learn of an open order',
      role: 'agent',
      input: AgentHeartbeatInput,
      decide: agentLease.heartbeat,
      replyFields: {
        schema: z.object({ order: OrderVerb.nullable() }),
        of: ({ state }: CommandResult<AgentRecord>) => ({ order: state.order?.verb ?? null }),
      },
    },
    detach: { help: 'Give up the lease', role: 'agent', input: DetachAgentInput, decide: detach },
    wait: {
      help: 'Report that a successor waits for a lost holder',
      role: 'agent',
      input: WaitForLostHolderInput,
      decide: recordWaitingSuccessor,
    },
  },
  queries: {
    list: {
      help: 'List agents, in order of id',
      role: 'viewer',
      path: '',
      service: 'registry',
      input: AgentFilter,
      output: pageSchemaOf(AgentSummary),
      matches: matchesFilter,
    },
    get: {
      help: 'Show one agent',
      role: 'viewer',
      path: '/{id}',
      service: 'registry',
      input: GetEntityInput,
      output: AgentSummary,
    },
    capabilities: {
      help: 'Show what an agent can do',
      role: 'viewer',
      path: '/{id}/capabilities',
      service: 'registry',
      input: EntityQueryInput,
      output: pageSchemaOf(StoredCapability),
      columns: ['name', 'version', 'modes', 'tools', 'description'],
    },
    can: {
      help: 'Show whether an agent has a capability, a tool or a mode',
      role: 'viewer',
      path: '/{id}/can',
      service: 'registry',
      input: CheckCapabilityInput,
      output: z.object({
        can: z.boolean(),
        has: z.array(z.string()).describe('The names of all its capabilities, tools and modes'),
      }),
    },
    health: {
      help: 'Succeed only while an agent is running and its own check passes',
      role: 'viewer',
      path: '/{id}/health',
      service: 'lifecycle',
      input: EntityQueryInput,
      output: z.object({ id: Id, state: z.literal('running'), healthy: z.literal(true) }),
      answer: answerHealth,
    },
    events: entityEventsQuery,
  },
});
