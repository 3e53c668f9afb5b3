import {
  answerSchemaOf,
  stringifyWithLiterals,
  extractJsonFromReply,
  LIMITS,
  messageOf,
  nestsDeeperThan,
  parseStepOutput,
  MAX_STEP_VALUE_BYTES,
  validate,
  withoutLiterals,
} from '@wakeline/domain';
import type { Secrets } from '@wakeline/worker';
import { formatMiB } from '../../format-mib.js';
import type { Attempt } from '../../engine/run-history.js';
import type { NormalizedSkill } from '../../skills/normalize-skills.js';
import { RunFailure } from '../../engine/run-failure.js';

const POSITION_IN_ERROR = /position \d+/;

type StoredOutput = Pick<Attempt, 'output' | 'isJson'>;

/**
 * Turns what a skill returned into the text that the run's history stores, with any secrets redacted. A text stays a
 * text, unless the skill has `output: json` or a `schema`. Any other value is stored as JSON. It throws if the output can't be
 * stored.
 */
export function serializeOutput(output: unknown, skill: NormalizedSkill, secrets: Secrets): StoredOutput {
  if (typeof output !== 'string') return serializeAsJson(output, secrets);

  if (skill.output === 'json' || skill.schema) {
    const value = skill.prompt ? parseModelReply(output) : parseJsonText(output);
    if (skill.schema) checkAgainstSchema(value, skill.schema, output);
    // `stringifyWithLiterals` writes each number as the skill spelled it, such as `3.10`.
    return serializeAsJson(value, secrets, stringifyWithLiterals);
  }

  const text = secrets.redact(output);
  checkSize(text);
  return { output: text };
}

export function serializeAsJson(
  value: unknown,
  secrets: Secrets,
  stringify?: typeof stringifyWithLiterals,
): StoredOutput {
  let json: string | undefined;
  try {
    if (nestsDeeperThan(value, LIMITS.nesting)) throw new Error(`it nests more than ${LIMITS.nesting} levels deep`);
    json = secrets.redactJson(value, stringify);
  } catch (error) {
    throw new RunFailure('bad_output', `Its output can't be kept as JSON: ${messageOf(error)}`);
  }

  // A function that returns nothing has no output.
  if (json === undefined) return {};
  checkSize(json);
  return { output: json, isJson: true };
}

/** A model may put words or a code block around its JSON. */
function parseModelReply(reply: string): unknown {
  try {
    return extractJsonFromReply(reply, parseStepOutput);
  } catch (error) {
    throw new RunFailure('skill_failed', `Its output is not JSON: ${messageOf(error)}`, reply);
  }
}

/** Not every provider keeps to the schema that it is given. */
function checkAgainstSchema(value: unknown, schema: object, reply: string): void {
  try {
    validate(answerSchemaOf(JSON.stringify(schema)), withoutLiterals(value), 'reply');
  } catch (error) {
    throw new RunFailure('skill_failed', `Its output does not fit its schema: ${messageOf(error)}`, reply);
  }
}

function parseJsonText(text: string): unknown {
  try {
    return parseStepOutput(text.trim());
  } catch (error) {
    // The parser's message quotes a piece of the text, which may be half of a secret that redaction would then miss.
    const position = POSITION_IN_ERROR.exec(messageOf(error))?.[0];
    const message = position ? `Its output is not JSON, at ${position}` : 'Its output is not JSON';
    throw new RunFailure('skill_failed', message, text);
  }
}

function checkSize(output: string): void {
  if (Buffer.byteLength(output) > MAX_STEP_VALUE_BYTES) {
    throw new RunFailure('too_large', `Its output is over ${formatMiB(MAX_STEP_VALUE_BYTES)}; have it write to a file`);
  }
}
