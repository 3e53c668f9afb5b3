// The facts that a conversation's decisions need from outside the conversation. Lifecycle reads a command's facts
// before it decides. `budget.ts` has the fact about budgets.
import { fact, type Asker, type Draft, type Fact } from '../../core/index.js';
import { readAgent } from '../agent/facts.js';
import { readPersonas } from '../persona/facts.js';
import { readSettings } from '../settings/facts.js';
import type { ConversationRecord } from './state.js';
import type { FinishTurnInput } from './worker-inputs.js';

/** The facts of a command that needs the draft: the part of the current reply that has been streamed so far. */
export interface DraftFacts {
  draft?: Draft | undefined;
}

/** Creates a fact that reads the draft, but only for the inputs that need it. */
export function draftFactWhen<Input>(
  isNeeded: (input: Input) => boolean,
): Fact<Draft | undefined, ConversationRecord, Input> {
  return fact(({ state: { id, lease }, input }, reader) => {
    if (!lease || !isNeeded(input)) return undefined;
    // An abort must work even while the draft store is down, so a failed read counts as no draft.
    return reader.draft(id, lease.id).catch(() => undefined);
  });
}

export const draftFact = draftFactWhen<unknown>(() => true);

/** The conversation's agent. Before the conversation's first claim, it is the agent whose id the claim proposes. */
export const agentFact = fact(({ state, input }: Asker<ConversationRecord, { agent: string }>, reader) =>
  readAgent(reader, state.agent ?? input.agent),
);

/** The persona that a new conversation names, as a list of one. The list is empty if there is no such persona. */
export const personasFact = fact(({ input }: Asker<unknown, { persona?: string | undefined }>, reader) =>
  readPersonas(reader, input.persona ? [input.persona] : []),
);

/** The pool's settings say which tool calls wait for a person, so they are read only for a reply that has calls. */
export const toolSettingsFact = fact(
  ({ state, input }: Asker<ConversationRecord, Pick<FinishTurnInput, 'calls'>>, reader) =>
    input.calls ? readSettings(reader, state.pool) : undefined,
);
