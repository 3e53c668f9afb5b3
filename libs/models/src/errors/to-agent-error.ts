import type { LanguageModelV3Prompt } from '@ai-sdk/provider';
import { shorten } from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import type { ChosenModel } from '../selection/chosen-model.js';
import { diagnose, type Diagnosis } from './diagnose.js';
import { causeChainOf, textOfError } from './library-error.js';
import { redactPrompt } from './redact-prompt.js';
import { ContextTooLongError, PromptRefusedError, ReasoningRefusedError } from './refusal-errors.js';
import { BadReplyError } from './stream-errors.js';

export interface FailedRequest {
  chosen: Pick<ChosenModel, 'provider' | 'redact'>;
  prompt: LanguageModelV3Prompt;
  tries: number;
  /** Whether the caller had already received some of the reply's text. */
  hasDeliveredText: boolean;
}

const MAX_QUOTED_CHARS = 600;

// Many providers give the status 400 to any refusal, so only the wording shows what a refusal is about.
const ABOUT_THE_ACCOUNT =
  /billing|credit|balance|payment|quota|(usage|spend\w*) (limit|cap)|arrear|organization|location/i;
const ABOUT_THE_SETTINGS =
  /(invalid|unknown) model|model (identifier|not|.{0,80} (does not exist|not found))|inference profile|unsupported (parameter|value)|support tools|temperature|effort|thinking|max_\w*tokens/i;
const ABOUT_THE_REASONING = /signature\W+in\W+thinking|thought.signature|encrypted.content/i;

const STACK_FRAME = /^\s+at /;
const SPACE_OR_CONTROL_CHARS = /[\s\p{Cc}]+/gu;
const LONE_SURROGATE = /\p{Cs}/gu;

/**
 * Turns what a model provider's library threw into an error for the user, with a reason and advice. The result is safe
 * to store and to log: neither its message nor its causes hold a key or a quote of the prompt.
 */
export function toAgentError(error: unknown, request: FailedRequest): AgentError {
  const diagnosis = diagnose(error);
  const { problem, status } = diagnosis;
  const options = { cause: sanitizedCopyOf(error, request) };
  const subject = `The provider ${request.chosen.provider}`;
  const detail = detailOf(diagnosis, request);
  const afterTries = request.tries > 1 ? ` after ${request.tries} tries` : '';
  const communicationError = (whatHappened: string): AgentError =>
    new AgentError('COMMUNICATION_FAILED', `${subject} ${whatHappened}`, options);

  if (problem === 'silent') return communicationError(`went silent, so the request was cancelled${detail}`);
  if (problem === 'unfinished-stream') return communicationError('ended its stream before the reply was finished.');
  if (request.hasDeliveredText) return communicationError(`broke off before the reply was finished${detail}`);

  switch (problem) {
    case 'key-refused': {
      // The provider `custom` is the hosting application's own model, whose key Wakeline does not manage.
      const isCustom = request.chosen.provider === 'custom';
      const advice = isCustom ? '' : ' Check it, or give another with `wakeline secret set`.';
      return new AgentError('UNAUTHORIZED', `${subject} refused the key${detail}${advice}`, options);
    }
    case 'no-aws-credentials': {
      const advice = 'Give the worker an AWS profile or role, or a key with `wakeline secret set`.';
      return new AgentError('INITIALIZATION_FAILED', `${subject} found no AWS credentials${detail} ${advice}`, options);
    }
    case 'prompt-too-long': {
      const message = `${subject} says that the conversation is too long for the model${detail}`;
      return new ContextTooLongError(message, options);
    }
    case 'busy':
      return communicationError(`is busy or failing${afterTries}${detail} Try again later.`);
    case 'unreachable':
      return communicationError(`could not be reached${afterTries}${detail}`);
    case 'redirect':
      return communicationError(
        `answered with a redirect (HTTP ${status}), which is not followed. Configure its final address.`,
      );
    case 'refused': {
      const message = `${subject} could not answer${detail}`;
      if (ABOUT_THE_REASONING.test(detail)) return new ReasoningRefusedError(message, options);
      if (isCausedByPrompt(error, status, detail)) return new PromptRefusedError(message, options);
      return new AgentError('MESSAGE_PROCESSING_FAILED', message, options);
    }
  }
}

/** The end of an error's first sentence, such as " (HTTP 429): Slow down." With nothing to add, it is only ".". */
function detailOf({ status, providerMessage }: Diagnosis, request: FailedRequest): string {
  const statusPart = status ? ` (HTTP ${status})` : '';
  if (!providerMessage) return `${statusPart}.`;

  const quote = sanitize(providerMessage, request).replace(/\.$/, '');
  return `${statusPart}: ${quote}.`;
}

/**
 * A refusal is blamed on the prompt unless it has another known cause, such as payment (402) or a wrong URL or model
 * (404).
 */
function isCausedByPrompt(error: unknown, status: number | undefined, detail: string): boolean {
  if (error instanceof BadReplyError || status === 402 || status === 404) return false;
  return !ABOUT_THE_ACCOUNT.test(detail) && !ABOUT_THE_SETTINGS.test(detail);
}

/**
 * Copies only the names, messages and stack frames of an error and its causes. The originals carry the request's body.
 */
function sanitizedCopyOf(error: unknown, request: FailedRequest): Error | undefined {
  let cause: Error | undefined;
  for (const original of causeChainOf(error).reverse()) {
    const copy: Error = new Error(sanitize(textOfError(original), request), cause && { cause });
    copy.name = sanitize(String(original.name ?? 'Error'), request);

    const stack = typeof original.stack === 'string' ? original.stack.replace(String(original.message), '') : '';
    const frames = stack.split('\n').filter((line) => STACK_FRAME.test(line));
    copy.stack = `${copy.name}: ${copy.message}\n${request.chosen.redact(frames.join('\n'))}`;
    cause = copy;
  }
  return cause;
}

/** Reduces a provider's text to one short line with no key and no quote of the prompt. */
function sanitize(text: string, { chosen, prompt }: FailedRequest): string {
  // Keys are redacted before the text is truncated, because a key that was cut in half would no longer be found.
  const withoutKeys = chosen.redact(text).slice(0, 2 * MAX_QUOTED_CHARS);
  const redacted = redactPrompt(withoutKeys, prompt);
  const line = redacted.replace(SPACE_OR_CONTROL_CHARS, ' ').trim();
  return shorten(line, MAX_QUOTED_CHARS).replace(LONE_SURROGATE, '');
}
