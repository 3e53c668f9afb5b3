import type { Msg } from '@nats-io/transport-node';
import { actionOf, checkMessageSize, COMMANDS, findCommand, findKind, findQuery, HEADER, Id } from '@wakeline/domain';
import { parseBody, QUERY, spanOf, validate, WakelineError, type Action, type Caller } from '@wakeline/domain';
import type { z } from 'zod';

/** What a handler of a command or a query is given, once the caller has been admitted and the input checked. */
export interface Call<Input = unknown> {
  action: Action;
  caller: Caller;
  input: Input;
  message: Msg;
}

export type CallOf<Declared extends { input: z.ZodType }> = Call<z.output<Declared['input']>>;

export function headerOf({ headers }: Msg, name: string): string | undefined {
  // The client's own `get` copies and lowers every name, for each one that is asked for.
  for (const [key, values] of headers ?? [])
    if (key.length === name.length && (key === name || key.toLowerCase() === name.toLowerCase()))
      return values[0] || undefined;
  return undefined;
}

export function credentialsOf(message: Msg): Credentials {
  const traceparent = headerOf(message, HEADER.traceparent);
  return { authorization: headerOf(message, HEADER.authorization), traceparent: spanOf(traceparent) && traceparent };
}

/** What a public subject asks for. A command names its entity in its subject, so its body can wait for the access check. */
export function readCall(message: Msg): { action: Action; input(): unknown } {
  const { subject } = message;
  if (subject.startsWith(QUERY)) {
    const query = findQuery(subject.slice(QUERY.length));
    const input = inputOf(message, query.input) as object;
    return { action: actionOf(query, input), input: () => input };
  }
  const [kindName = '', ...middle] = subject.slice(COMMANDS.length).split('.');
  const verb = middle.pop();
  if (verb === undefined || middle.length === 0) {
    throw new WakelineError('validation', `A command's subject must be ${COMMANDS}<kind>.<id>.<verb>`);
  }
  const kind = findKind(kindName);
  const id = validate(Id, middle.join('.'), 'id');
  const { role, input } = findCommand(kind, verb);
  return { action: { kind: kind.name, verb, role, id }, input: () => inputOf(message, input) };
}

export interface Credentials {
  authorization: string | undefined;
  traceparent: string | undefined;
}

export function inputOf<S extends z.ZodType>(message: Msg, schema: S): z.output<S> {
  checkMessageSize('The request', message.data.length);
  return validate(schema, parseBody(message.data));
}
