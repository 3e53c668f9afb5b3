import type { LanguageModelV3Prompt } from '@ai-sdk/provider';
import { shorten } from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import type { Chosen } from './chosen.js';
import { BadReply, chainOf, diagnose, wordsOf } from './diagnosis.js';
import { withoutQuotes } from './prompt-text.js';

/** The provider refused something in the prompt, and would do so again. */
export class PromptRefused extends AgentError {
  constructor(message: string, options?: ErrorOptions) {
    super('MESSAGE_PROCESSING_FAILED', message, options);
  }
}

/** The provider says that the prompt is too long for the model. */
export class ContextTooLong extends PromptRefused {}

/** The provider can't verify the reasoning that it was sent back, as after a change to another account's key. */
export class ReasoningRefused extends AgentError {
  constructor(message: string, options?: ErrorOptions) {
    super('MESSAGE_PROCESSING_FAILED', message, options);
  }
}

export interface Circumstances {
  chosen: Pick<Chosen, 'provider' | 'redact'>;
  prompt: LanguageModelV3Prompt;
  tries: number;
  /** Whether any text was delivered. */
  spoke: boolean;
}

const SAID_CHARS = 600;

// A refusal in these words is about the account or the settings. Many providers give it the status 400 all the same.
const ABOUT_THE_ACCOUNT =
  /billing|credit|balance|payment|quota|(usage|spend\w*) (limit|cap)|arrear|organization|location/i;
const ABOUT_THE_SETTINGS =
  /(invalid|unknown) model|model (identifier|not|.{0,80} (does not exist|not found))|inference profile|unsupported (parameter|value)|support tools|temperature|effort|thinking|max_\w*tokens/i;
const ABOUT_THE_REASONING = /signature\W+in\W+thinking|thought.signature|encrypted.content/i;

/** Puts what a library threw into plain words. Nothing in the result holds a key or the prompt. */
export function failureOf(error: unknown, { chosen, prompt, tries, spoke }: Circumstances): AgentError {
  // Keys go first: a key that was cut in half would no longer be found.
  const clean = (text: string): string => oneLine(withoutQuotes(chosen.redact(text).slice(0, 2 * SAID_CHARS), prompt));
  const { trouble, status, said } = diagnose(error);
  const options = { cause: safeCopy(error, clean, chosen) };
  const who = `The provider ${chosen.provider}`;
  const detail = `${status ? ` (HTTP ${status})` : ''}${said ? `: ${clean(said).replace(/\.$/, '')}` : ''}.`;
  const after = tries > 1 ? ` after ${tries} tries` : '';
  const lost = (message: string): AgentError => new AgentError('COMMUNICATION_FAILED', message, options);

  if (trouble === 'silent') return lost(`${who} went silent, and was given up${detail}`);
  if (trouble === 'cut') return lost(`${who} ended its stream before the reply was finished.`);
  if (spoke) return lost(`${who} broke off before the reply was finished${detail}`);
  switch (trouble) {
    case 'key': {
      const advice = chosen.provider === 'custom' ? '' : ' Check it, or give another with `wakeline secret set`.';
      return new AgentError('UNAUTHORIZED', `${who} refused the key${detail}${advice}`, options);
    }
    case 'no-credentials': {
      const advice = 'Give the worker an AWS profile or role, or a key with `wakeline secret set`.';
      return new AgentError('INITIALIZATION_FAILED', `${who} found no AWS credentials${detail} ${advice}`, options);
    }
    case 'too-long':
      return new ContextTooLong(`${who} says that the conversation is too long for the model${detail}`, options);
    case 'busy':
      return lost(`${who} is busy or failing${after}${detail} Try again later.`);
    case 'unreachable':
      return lost(`${who} could not be reached${after}${detail}`);
    case 'redirect':
      return lost(
        `${who} answered with a redirect (HTTP ${status}), which is not followed. Configure its final address.`,
      );
    case 'refused': {
      const message = `${who} could not answer${detail}`;
      if (ABOUT_THE_REASONING.test(detail)) return new ReasoningRefused(message, options);
      if (isAboutThePrompt(error, status, detail)) return new PromptRefused(message, options);
      return new AgentError('MESSAGE_PROCESSING_FAILED', message, options);
    }
  }
}

/** A refusal is blamed on the prompt unless it has another known cause. */
function isAboutThePrompt(error: unknown, status: number | undefined, words: string): boolean {
  if (error instanceof BadReply || status === 402 || status === 404) return false;
  return !ABOUT_THE_ACCOUNT.test(words) && !ABOUT_THE_SETTINGS.test(words);
}

/** Names, messages and stack frames only. The libraries' errors also carry the request's body. */
function safeCopy(error: unknown, clean: (text: string) => string, chosen: Circumstances['chosen']): Error | undefined {
  return chainOf(error).reduceRight<Error | undefined>((cause, link) => {
    const copy = new Error(clean(wordsOf(link)), cause && { cause });
    copy.name = clean(String(link.name ?? 'Error'));
    const stack = typeof link.stack === 'string' ? link.stack.replace(String(link.message), '') : '';
    const frames = stack.split('\n').filter((line) => /^\s+at /.test(line));
    copy.stack = `${copy.name}: ${copy.message}\n${chosen.redact(frames.join('\n'))}`;
    return copy;
  }, undefined);
}

function oneLine(text: string): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return shorten(line, SAID_CHARS).replace(/\p{Cs}/gu, '');
}
