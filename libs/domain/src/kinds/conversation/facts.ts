import type { z } from 'zod';
import { fact, type Asker, type Draft, type Fact } from '../../core/index.js';
import { readAgent } from '../agent/facts.js';
import { readPersonas } from '../persona/facts.js';
import { readSettings } from '../settings/facts.js';
import type { Finish } from './inputs.js';
import type { ConversationRecord } from './state.js';

export interface Drafted {
  draft?: Draft | undefined;
}

/** The reply so far, for the inputs that need it. An abort must work without the stream buffer, so a failure gives nothing. */
export function draftIf<Input>(
  isNeeded: (input: Input) => boolean,
): Fact<Draft | undefined, ConversationRecord, Input> {
  return fact(({ state: { id, lease }, input }, reader) => {
    if (!lease || !isNeeded(input)) return undefined;
    return reader.draft(id, lease.id).catch(() => undefined);
  });
}

export const draft = draftIf<unknown>(() => true);

/** Before a conversation's first claim, its agent is the one that the claim proposes. */
export const agent = fact(({ state, input }: Asker<ConversationRecord, { agent: string }>, reader) =>
  readAgent(reader, state.agent ?? input.agent),
);

export const personas = fact(({ input }: Asker<unknown, { persona?: string | undefined }>, reader) =>
  readPersonas(reader, input.persona ? [input.persona] : []),
);

/** The settings say which tool calls wait for a person, so they are read only for a reply that has calls. */
export const settings = fact(
  ({ state, input }: Asker<ConversationRecord, Pick<z.output<typeof Finish>, 'calls'>>, reader) =>
    input.calls && readSettings(reader, state.pool),
);
