import { z } from 'zod';
import { between, ById, jsonBytes, LIMITS, list, Name, Paged, stringMap, text, Text, TtlMs } from '../../core/index.js';
import { MAX_WAIT_MS, Successor, WhenCutOff } from './events.js';
import { AgentState } from './states.js';

export const DEFAULT_ORDER_MS = 30_000;
export const MAX_PROFILE_BYTES = 64 * 1024;

const Tool = z.strictObject({
  name: Name,
  description: Text.optional(),
  parameters: z.record(z.string(), z.unknown()).optional().describe('A JSON Schema of its input'),
  permissions: list(Name, 16).optional().describe('Those that it needs'),
});

export const Capability = z.strictObject({
  name: Name,
  version: Name,
  description: Text.optional(),
  metadata: stringMap(Name, Text).optional(),
  tools: list(Tool, 128).optional(),
  modes: list(Name, 16).optional(),
});
export type Capability = z.infer<typeof Capability>;

export const Register = z
  .strictObject({
    name: Name.describe('What the agent is. It never changes'),
    version: Name.describe('It changes only while the agent is unknown, stopped or failed'),
    capabilities: z
      .array(Capability)
      .max(LIMITS.mapEntries, `must have at most ${LIMITS.mapEntries} entries`)
      .default([])
      .describe('What the agent can do'),
    labels: stringMap(Name.regex(/^[^=]*$/, 'must not contain "="'), text(LIMITS.nameChars))
      .default({})
      .describe('Labels to find it by'),
    ephemeral: z.boolean().default(false).describe('Retire it some time after it ends'),
    retireAfterMs: between(0, MAX_WAIT_MS).optional().describe('That time; 10 minutes unless given'),
  })
  .refine(({ ephemeral, retireAfterMs }) => ephemeral || retireAfterMs === undefined, {
    path: ['retireAfterMs'],
    message: 'is only for an ephemeral agent',
  })
  .refine(
    (profile) => jsonBytes(profile) <= MAX_PROFILE_BYTES,
    `must be at most ${MAX_PROFILE_BYTES / 1024} KiB, with its capabilities and labels`,
  );

const reason = Text.optional().describe('Why, for the history');
const lease = Name.describe('The lease that attach gave');

export const Trigger = z.enum(['report', 'exit', 'signal', 'restart']);
export type Trigger = z.infer<typeof Trigger>;

export const Transition = z.strictObject({
  to: AgentState.describe('The new state'),
  from: AgentState.optional().describe('Refuse unless the agent is in this state'),
  reason,
  trigger: Trigger.default('report').describe('What set the move off'),
  lease: lease.optional(),
});

export const GiveOrder = z.strictObject({
  reason,
  timeoutMs: between(1, 24 * 3_600_000)
    .default(DEFAULT_ORDER_MS)
    .describe('After this time the order lapses if no process took it, and otherwise the agent fails'),
});

const holder = Name.optional().describe('Which process this is, for people to read');

export const Attach = z.strictObject({
  ttlMs: TtlMs,
  holder,
  host: Name.optional().describe('Its host. With one, no successor starts until this holder is known to be gone'),
  lock: Name.optional().describe('The lock by which a successor on that host can tell that'),
  whenCutOff: WhenCutOff.optional().describe('With freeze, it promises to pause its work before its lease can end'),
  replaces: Name.optional().describe('The lost lease, if its holder is known to be gone'),
  takeOver: z.boolean().optional().describe('Attach even though a lost holder may still be at work'),
});

export const Wait = z.strictObject({
  lease: Name.describe('The lost lease'),
  holder,
  seesLock: Successor.shape.seesLock.default(false),
});

export const Release = z.strictObject({
  lease: Name.optional().describe('Refuse unless this is the lost lease'),
  reason,
});

export const Heartbeat = z.strictObject({
  lease,
  healthy: z.boolean().default(true).describe("Whether the agent's own check passes"),
});

export const Detach = z.strictObject({ lease });

export const Retire = z.strictObject({ reason });

function oneOrMore<S extends z.ZodType>(item: S, what: string): z.ZodOptional<z.ZodUnion<readonly [S, z.ZodArray<S>]>> {
  return z.union([item, z.array(item).max(16)], `must be ${what}, or a list of at most 16`).optional();
}

export const AgentFilter = Paged.extend({
  state: oneOrMore(AgentState, `one of ${AgentState.options.join(', ')}`).describe('In any of these states'),
  capability: oneOrMore(Name, 'a name').describe('With a capability, tool or mode of each of these names'),
  label: oneOrMore(text(2 * LIMITS.nameChars + 1), 'key=value').describe('With all these labels: key=value, or a key'),
  includeRetired: z.boolean().optional().describe('Retired agents too'),
});
export type AgentFilter = z.output<typeof AgentFilter>;

export const Can = ById.extend({ capability: Name.describe('The name of a capability, a tool or a mode') });
