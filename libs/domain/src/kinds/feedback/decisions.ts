// The decisions of the kind `feedback`, in which personas rate something and comment on it.
import { emit, defineFact, inputHash, refuse, creationStampOf, unchanged } from '../../core/index.js';
import type { FactRequest, DecisionContext, Decision, FactValues } from '../../core/index.js';
import { titleFrom } from '../conversation/title.js';
import type { WritingTaskResult } from '../conversation/writing-tasks/task.js';
import { readPersonas, refuseIfPersonaMissing } from '../persona/facts.js';
import { profileOf } from '../persona/state.js';
import { readSettings } from '../settings/facts.js';
import { whyNoImages } from '../settings/values.js';
import type { FeedbackChange } from './events.js';
import type { RequestFeedbackInput } from './inputs.js';
import { parseOpinions } from './parse-opinions.js';
import { hasFailed, type FeedbackRecord } from './state.js';

export const requestFacts = {
  inputHash,
  personas: defineFact(({ input }: FactRequest<unknown, { personas: string[] }>, reader) =>
    readPersonas(reader, input.personas),
  ),
  settings: defineFact(({ input }: FactRequest<unknown, { pool: string }>, reader) => readSettings(reader, input.pool)),
};

/** The event holds a copy of each persona's profile, so later changes to a persona don't affect this feedback. */
export function requestFeedback(
  input: RequestFeedbackInput,
  context: DecisionContext<FactValues<typeof requestFacts>>,
): Decision<FeedbackChange> {
  const { facts } = context;
  if (input.screenshot) {
    const imageProblem = whyNoImages(facts.settings.provider, facts.settings.takesImages);
    if (imageProblem) return refuse('no_images', imageProblem, 'validation');
  }
  const refusal = refuseIfPersonaMissing(input.personas, context);
  if (refusal) return refusal;

  const personas = facts.personas.map((persona) => ({
    id: persona.id,
    name: persona.name,
    profile: profileOf(persona),
  }));
  return emit({
    name: 'requested',
    data: { ...creationStampOf(context), ...input, title: titleFrom(input.context), personas },
  });
}

export function retryFailedOpinions({ opinions }: FeedbackRecord): Decision<FeedbackChange> {
  return opinions.some(hasFailed) ? emit({ name: 'retried', data: {} }) : unchanged;
}

/** Stores the opinions that a model has written, or why it could not. A task that is no longer open changes nothing. */
export function recordOpinions(feedback: FeedbackRecord, result: WritingTaskResult): Decision<FeedbackChange> {
  const { conversation } = result;
  const task = feedback.jobs.find((openTask) => openTask.conversation === conversation);
  if (!task) return unchanged;

  const cause = result.cause ?? task.cause;
  if ('error' in result) {
    return emit({ name: 'given', data: { conversation, opinions: [], error: result.error } }, cause);
  }

  const askedPersonas = feedback.opinions.filter((entry) => entry.conversation === conversation);
  const parsed = parseOpinions(result.text, askedPersonas, feedback.group);
  return emit({ name: 'given', data: { conversation, ...parsed } }, cause);
}
