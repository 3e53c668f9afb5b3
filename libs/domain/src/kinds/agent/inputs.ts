// The input schemas of an agent's commands and queries. The descriptions are shown in the CLI's help and in OpenAPI.
import { z } from 'zod';
import {
  intBetween,
  EntityQueryInput,
  jsonBytes,
  LIMITS,
  boundedList,
  Name,
  PageInput,
  boundedStringMap,
  boundedText,
  Text,
  TtlMs,
} from '../../core/index.js';
import { MAX_DURATION_MS, Successor, WhenCutOff } from './events.js';
import { AgentState } from './states.js';

export const DEFAULT_ORDER_TIMEOUT_MS = 30_000;
const MAX_ORDER_TIMEOUT_MS = 24 * 3_600_000;
/** @limit requests One registration of an agent. */
export const MAX_PROFILE_BYTES = 64 * 1024;
const MAX_FILTER_VALUES = 16;
/** A label filter is `key=value`. */
const MAX_LABEL_FILTER_CHARS = 2 * LIMITS.nameChars + 1;

const CapabilityTool = z.strictObject({
  name: Name,
  description: Text.optional(),
  parameters: z.record(z.string(), z.unknown()).optional().describe("A JSON Schema of the tool's input"),
  permissions: boundedList(Name, 16).optional().describe('The permissions that the tool needs'),
});

/** Something that an agent says it can do. Others find the agent by it. */
export const Capability = z.strictObject({
  name: Name,
  version: Name,
  description: Text.optional(),
  metadata: boundedStringMap(Name, Text).optional(),
  tools: boundedList(CapabilityTool, 128).optional(),
  modes: boundedList(Name, 16).optional(),
});
export type Capability = z.infer<typeof Capability>;

export const RegisterAgentInput = z
  .strictObject({
    name: Name.describe('What the agent is. The name never changes'),
    version: Name.describe("The agent's version. It changes only while the agent is unknown, stopped or failed"),
    capabilities: boundedList(Capability, LIMITS.mapEntries).default([]).describe('What the agent can do'),
    labels: boundedStringMap(Name.regex(/^[^=]*$/, 'must not contain "="'), boundedText(LIMITS.nameChars))
      .default({})
      .describe('Labels to find the agent by'),
    ephemeral: z.boolean().default(false).describe('Retire the agent some time after it ends'),
    retireAfterMs: intBetween(0, MAX_DURATION_MS)
      .optional()
      .describe('How long after its end an ephemeral agent retires; 10 minutes unless given'),
  })
  .refine(({ ephemeral, retireAfterMs }) => ephemeral || retireAfterMs === undefined, {
    path: ['retireAfterMs'],
    message: 'is only for an ephemeral agent',
  })
  .refine(
    (profile) => jsonBytes(profile) <= MAX_PROFILE_BYTES,
    `must be at most ${MAX_PROFILE_BYTES / 1024} KiB, with its capabilities and labels`,
  );

const reason = Text.optional().describe('Your reason, which is kept in the history');
const lease = Name.describe('The lease that attach returned');
const holder = Name.optional().describe('The name of the calling process, for people to read');

/** What caused a transition that a holder reports: the agent's own work, its program's exit, a signal, or a restart. */
export const TransitionTrigger = z.enum(['report', 'exit', 'signal', 'restart']);
export type TransitionTrigger = z.infer<typeof TransitionTrigger>;

export const TransitionAgentInput = z.strictObject({
  to: AgentState.describe('The new state'),
  from: AgentState.optional().describe('Refuse unless the agent is in this state'),
  reason,
  trigger: TransitionTrigger.default('report').describe('What caused the transition'),
  lease: lease.optional(),
});

/** The input of `start`, `stop`, `pause` and `resume`. */
export const OrderAgentInput = z.strictObject({
  reason,
  timeoutMs: intBetween(1, MAX_ORDER_TIMEOUT_MS)
    .default(DEFAULT_ORDER_TIMEOUT_MS)
    .describe('After this time the order lapses if no process took it, and otherwise the agent fails'),
});

export const AttachAgentInput = z.strictObject({
  ttlMs: TtlMs,
  holder,
  host: Name.optional().describe(
    "The holder's host. If given, no successor starts until the holder is known to be gone",
  ),
  lock: Name.optional().describe('The lock that shows a successor on the same host whether the holder is gone'),
  whenCutOff: WhenCutOff.optional().describe(
    'With freeze, the holder promises to pause its work before its lease can expire',
  ),
  replaces: Name.optional().describe('The lost lease, if its holder is known to be gone'),
  takeOver: z.boolean().optional().describe('Attach even though a lost holder may still be at work'),
});

export const WaitForLostHolderInput = z.strictObject({
  lease: Name.describe('The lost lease'),
  holder,
  seesLock: Successor.shape.seesLock.default(false),
});

export const ReleaseAgentInput = z.strictObject({
  lease: Name.optional().describe('Refuse unless this is the lost lease'),
  reason,
});

export const AgentHeartbeatInput = z.strictObject({
  lease,
  healthy: z.boolean().default(true).describe("Whether the agent's own check passes"),
});

export const DetachAgentInput = z.strictObject({ lease });

export const RetireAgentInput = z.strictObject({ reason });

/** A filter that takes one value or a list of values. `expected` describes one value, for the error message. */
function oneOrMore<S extends z.ZodType>(
  item: S,
  expected: string,
): z.ZodOptional<z.ZodUnion<readonly [S, z.ZodArray<S>]>> {
  const message = `must be ${expected}, or a list of at most ${MAX_FILTER_VALUES}`;
  return z.union([item, z.array(item).max(MAX_FILTER_VALUES)], message).optional();
}

export const AgentFilter = PageInput.extend({
  state: oneOrMore(AgentState, `one of ${AgentState.options.join(', ')}`).describe(
    'Only agents in any of these states',
  ),
  capability: oneOrMore(Name, 'a name').describe('Only agents with a capability, tool or mode of each of these names'),
  label: oneOrMore(boundedText(MAX_LABEL_FILTER_CHARS), 'key=value').describe(
    'Only agents with all these labels: key=value, or a key',
  ),
  includeRetired: z.boolean().optional().describe('Include retired agents'),
});
export type AgentFilter = z.output<typeof AgentFilter>;

export const CheckCapabilityInput = EntityQueryInput.extend({
  capability: Name.describe('The name of a capability, a tool or a mode'),
});
