// A workflow's values are stored as JSON text, without secrets. The workflow's code gets each value back from that text,
// even the first time, so a replay can't see a different value.
import { LIMITS, MAX_STEP_VALUE_BYTES, MAX_WORKFLOW_VALUE_BYTES, messageOf, nestsDeeperThan } from '@wakeline/domain';
import type { Secrets } from '@wakeline/worker';
import { RunFailure } from '../engine/run-failure.js';

export function stepResultJsonOf(result: unknown, secrets: Secrets): string | undefined {
  return toStoredJson(result, 'Its result', secrets, MAX_STEP_VALUE_BYTES);
}

/** For a workflow's input or output, which lifecycle reads too. `what` names the value in an error. */
export function workflowValueJsonOf(value: unknown, what: string, secrets: Secrets): string | undefined {
  const json = toStoredJson(value, what, secrets, MAX_WORKFLOW_VALUE_BYTES);
  if (nestsDeeperThan(fromStoredJson(json), LIMITS.nesting)) {
    throw new RunFailure('bad_output', `${what} nests more than ${LIMITS.nesting} levels deep`);
  }
  return json;
}

function toStoredJson(value: unknown, what: string, secrets: Secrets, maxBytes: number): string | undefined {
  let json: string | undefined;
  try {
    json = secrets.redactJson(value, (whole) => JSON.stringify(whole, refuseLossyValue));
  } catch (error) {
    throw new RunFailure('bad_output', `${what} can't be kept as JSON: ${messageOf(error)}`);
  }

  if (Buffer.byteLength(json ?? '') > maxBytes) {
    const limit = `${(maxBytes / 1024).toLocaleString('en')} KiB`;
    throw new RunFailure('bad_output', `${what} is over ${limit} as JSON; store it elsewhere, and pass on its name`);
  }
  return json;
}

/** JSON would silently turn each of these into an empty object. */
const LOSSY_TYPES = ['Map', 'Set', 'Promise', 'Error', 'RegExp', 'Response', 'ArrayBuffer', 'ReadableStream'];

function refuseLossyValue(_key: string, value: unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Error(`it has the number ${value}`);
  if (typeof value !== 'object') return value;

  const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (LOSSY_TYPES.includes(type)) throw new Error(`it has a value of the type ${type}`);
  return value;
}

export function fromStoredJson(json: string | undefined): unknown {
  return json === undefined ? undefined : JSON.parse(json);
}
