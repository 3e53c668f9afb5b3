import { z } from 'zod';
import { defineKind, entityEventsQuery, formatUsd, GetEntityInput, LeaseInput } from '../../core/index.js';
import { pageSchemaOf, toUsd, type CommandResult, type Effects } from '../../core/index.js';
import { callLease, close, correct, presentTariff } from './close.js';
import { callErasure, deleteCall, isStillHeld } from './erasure.js';
import { events, type CallChange } from './events.js';
import { CloseCallInput, CorrectCallInput, OpenCallInput } from './inputs.js';
import { open, openAgain, openFacts, takeHolds } from './open.js';
import { chargeAccounts, correctionOutbox } from './posting.js';
import { ListCallsInput } from './queries.js';
import { fold, type CallRecord } from './state.js';
import { CallSummary, summarize } from './summary.js';

function narrate({ name, data }: CallChange): string {
  if (name === 'opened') return `went to ${data.model}`;
  if (name === 'refused') return `to ${data.model} was refused: ${data.message}`;
  if (name === 'posted') return 'had its correction posted to the ledger';
  if (name === 'deleted' || name === 'erased') return `was ${name}`;
  const cost = `${data.estimated ? 'about ' : ''}${data.cost.tokens} tokens and ${formatUsd(toUsd(data.cost.nanoUsd))}`;
  return name === 'closed' ? `ended as ${data.outcome}, at ${cost}` : `was corrected to ${cost}`;
}

async function chargeIfJustEnded({ before, state }: CommandResult<CallRecord>, effects: Effects): Promise<void> {
  if (before?.lease && state.ending) await chargeAccounts(state, effects);
}

const registryQuery = { role: 'viewer', service: 'registry' } as const;

/**
 * The kind `call`: one request to a model, by the proxy or by a worker. A call is opened before its request goes out,
 * which reserves its cost under each of its caps, and is closed with what it has used. It holds no prompt and no reply.
 */
export const call = defineKind({
  name: 'call',
  plural: 'calls',
  help: 'Model calls, with their tokens and their cost',
  events,
  foldVersion: 2,
  fold,
  summary: CallSummary,
  summarize,
  columns: ['id', 'startedAt', 'agent', 'model', 'inputTokens', 'outputTokens', 'costUsd', 'outcome'],
  decisiveEvents: ['opened', 'refused', 'closed', 'corrected'],
  narrate,
  lease: callLease,
  outbox: correctionOutbox,
  erasure: callErasure,
  afterCommand: chargeIfJustEnded,
  view: { service: 'registry' },
  commands: {
    open: {
      role: 'runner',
      help: 'Reserve the cost of a call, before its request goes out',
      input: OpenCallInput,
      facts: openFacts,
      create: open,
      isUsuallyNew: true,
      decide: openAgain,
      replyFields: { schema: z.object({ lease: z.string() }), of: takeHolds },
    },
    heartbeat: { role: 'runner', help: 'Say that a call is under way', input: LeaseInput, decide: callLease.heartbeat },
    close: { role: 'runner', help: 'Report what a call has used', input: CloseCallInput, decide: close },
    correct: {
      role: 'admin',
      help: "Price a call again at the price that is set for its model, and with the provider's counts if you give them",
      input: CorrectCallInput,
      facts: { tariff: presentTariff },
      decide: correct,
      waitsForOutbox: true,
    },
    delete: {
      role: 'admin',
      help: 'Erase a call that has ended, for good. Its cost stays in every total',
      input: z.strictObject({}),
      facts: { isStillHeld },
      decide: deleteCall,
    },
  },
  queries: {
    list: {
      ...registryQuery,
      help: 'List calls, newest first',
      path: '',
      input: ListCallsInput,
      output: pageSchemaOf(CallSummary),
    },
    get: { ...registryQuery, help: 'Show one call', path: '/{id}', input: GetEntityInput, output: CallSummary },
    events: entityEventsQuery,
  },
});
