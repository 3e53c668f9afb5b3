import { z } from 'zod';
import { boundedList, Id, intBetween, Name, TtlMs } from '../../core/index.js';
import { Tariff, TokenCount, Usage } from '../price/tariff.js';
import { ReportedOutcome } from './events.js';

/** @limit money The names of the tools that one call records. Further names are left out. */
export const MAX_RECORDED_TOOLS = 32;

/** On whose behalf a call is made. */
const Principal = z.union(
  [
    z.strictObject({ key: Id }),
    z.strictObject({ run: Id, lease: Name }),
    z.strictObject({ conversation: Id, lease: Name }),
    z.strictObject({ owner: Name, agent: Id.optional(), token: Id.optional() }),
  ],
  'must be a key, a run or a conversation with its lease, or an owner',
);
export type Principal = z.infer<typeof Principal>;

/** How large a call can get, as far as its request shows. */
export const Demand = z.strictObject({
  estimatedInputTokens: TokenCount,
  maxInputTokens: TokenCount.describe('The most that the text and the images of the request can come to'),
  hiddenInput: Name.optional().describe("Names any input that only the model's context bounds, such as a document"),
  unbounded: Name.optional().describe('Names any part of the request whose cost has no bound, such as a hosted tool'),
  outputLimit: TokenCount.optional().describe("The request's own limit on output tokens"),
  minOutputLimit: TokenCount.default(1).describe('The lowest limit with which the request is still valid'),
  replies: intBetween(1, 128).default(1).describe('How many replies the request asks for, each up to the limit'),
});
export type Demand = z.output<typeof Demand>;

export const OpenCallInput = z.strictObject({
  for: Principal.describe('On whose behalf the call is made'),
  provider: Name.describe('The provider that gets the call'),
  model: Name.describe('The model, as the request names it'),
  operation: Name.describe('Such as chat or embeddings'),
  demand: Demand.describe('How large the call can get'),
  tariff: Tariff.optional().describe("The model's bundled price, if it has one"),
  ttlMs: TtlMs,
});
export type OpenCallInput = z.output<typeof OpenCallInput>;

export const CloseCallInput = z.strictObject({
  outcome: ReportedOutcome.describe('How the call ended'),
  usage: Usage.optional().describe('What the call used. Leave it out if the provider did no work'),
  estimated: z.literal(true).optional().describe('Set if the usage is not the final count of the provider'),
  status: intBetween(100, 999).optional().describe("The provider's HTTP status"),
  durationMs: z.int().min(0).optional().describe('How long the call took'),
  tools: boundedList(Name, MAX_RECORDED_TOOLS).optional().describe('The tools that the reply asks for'),
});
export type CloseCallInput = z.output<typeof CloseCallInput>;

export const CorrectCallInput = z
  .strictObject({
    inputTokens: TokenCount.optional().describe("The provider's own count of input tokens"),
    outputTokens: TokenCount.optional().describe("The provider's own count of output tokens"),
  })
  .refine(({ inputTokens, outputTokens }) => (inputTokens === undefined) === (outputTokens === undefined), {
    path: ['inputTokens'],
    message: 'and outputTokens must be given together',
  });
export type CorrectCallInput = z.output<typeof CorrectCallInput>;
