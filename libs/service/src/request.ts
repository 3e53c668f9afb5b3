import type { Msg } from '@nats-io/transport-node';
import {
  actionOfQuery,
  checkMessageSize,
  COMMAND_SUBJECT_PREFIX,
  findCommand,
  findKind,
  findQuery,
  HEADER,
  Id,
} from '@wakeline/domain';
import {
  parseBody,
  QUERY_SUBJECT_PREFIX,
  parseTraceparent,
  validate,
  WakelineError,
  type RequestedAction,
  type Caller,
} from '@wakeline/domain';
import type { z } from 'zod';

/** A command or query as its handler receives it: the caller has passed the access check, and the input is valid. */
export interface AdmittedRequest<Input = unknown> {
  action: RequestedAction;
  caller: Caller;
  input: Input;
  message: Msg;
}

/** The request for one declared command or query, with the type of its input. */
export type RequestFor<Declared extends { input: z.ZodType }> = AdmittedRequest<z.output<Declared['input']>>;

/** The headers of a request that its access check and its trace need. */
export interface Credentials {
  authorization: string | undefined;
  traceparent: string | undefined;
}

/** What a message on a public subject asks for, before the access check. */
export interface ParsedRequest {
  action: RequestedAction;
  /** Parses and validates the body. It throws `validation` for bad input. */
  input(): unknown;
}

/** The first value of a header, whatever the case of its name. An empty value counts as missing. */
export function headerOf({ headers }: Msg, name: string): string | undefined {
  // The NATS client's own `get` is slow, because it copies and lowercases every name on each call.
  for (const [key, values] of headers ?? []) {
    if (key.length !== name.length) continue;
    if (key === name || key.toLowerCase() === name.toLowerCase()) return values[0] || undefined;
  }
  return undefined;
}

/** A `traceparent` that is malformed is left out. */
export function credentialsOf(message: Msg): Credentials {
  const traceparent = headerOf(message, HEADER.traceparent);
  return {
    authorization: headerOf(message, HEADER.authorization),
    traceparent: parseTraceparent(traceparent) && traceparent,
  };
}

/**
 * Finds the command or query that a message's subject names. A command has its entity's id in its subject, so its body
 * is parsed only after the access check.
 */
export function parseRequest(message: Msg): ParsedRequest {
  const { subject } = message;
  if (subject.startsWith(QUERY_SUBJECT_PREFIX)) {
    const query = findQuery(subject.slice(QUERY_SUBJECT_PREFIX.length));
    const input = inputOf(message, query.input) as object;
    return { action: actionOfQuery(query, input), input: () => input };
  }
  const [kindName = '', ...idParts] = subject.slice(COMMAND_SUBJECT_PREFIX.length).split('.');
  const verb = idParts.pop();
  if (verb === undefined || idParts.length === 0) {
    throw new WakelineError('validation', `A command's subject must be ${COMMAND_SUBJECT_PREFIX}<kind>.<id>.<verb>`);
  }
  const kind = findKind(kindName);
  const id = validate(Id, idParts.join('.'), 'id');
  const { role, input } = findCommand(kind, verb);
  return { action: { kind: kind.name, verb, role, id }, input: () => inputOf(message, input) };
}

/** A message's body, parsed and validated. */
export function inputOf<S extends z.ZodType>(message: Msg, schema: S): z.output<S> {
  checkMessageSize('The request', message.data.length);
  return validate(schema, parseBody(message.data));
}
