import { errors, headers, type Msg, type MsgHdrs, type NatsConnection } from '@nats-io/transport-node';
import { MessagePattern } from '@nestjs/microservices';
import { INTERNAL, messageOf, querySubject } from '@wakeline/domain';
import { COMMANDS, answerOf, Id, onlyOwner, scopeOf, Upload, WakelineError } from '@wakeline/domain';
import { z } from 'zod';
import type { Call } from './call.js';

/** Set by the gateway on what it passes on. */
export const VIA_HEADER = 'Wakeline-Via';

/** Each service says here, several times a second, that it is up and can reach NATS. */
export const PULSE = `${INTERNAL}pulse.`;
export const PULSE_MS = 250;

/** A request here finds no responder while no replica of the service is up. */
export const PING = `${INTERNAL}ping.`;

/** Where lifecycle's sweeper asks the views for a kind's deadlines and leases. */
export const WATCHED = `${INTERNAL}watched.`;
export const Watching = z.object({ nowMs: z.int(), after: z.string(), leases: z.boolean().default(true) });

/** Where persistence answers any kind's `get` or `list` for a moment in the past. */
export const PAST = `${INTERNAL}past.`;

/** Where any service tells lifecycle of a denial, for the audit trail. */
export const DENIED = `${INTERNAL}denied`;

/** Where the gateway sends lifecycle the parts of a blob, in order. */
export const BLOB_PART = `${INTERNAL}blob-part`;
export const BlobPart = Upload.omit({ lease: true }).extend({ kind: z.string(), id: Id });

/** On a query about the past, the one entity that its caller may see. */
export const ONLY_HEADER = 'Wakeline-Only';

/** On a query about the past, as JSON, the one owner whose entities its caller may see. */
export const OWNER_HEADER = 'Wakeline-Owner';

/** Longer than a query waits for its position, so that the service's own, more exact, error comes first. */
const TIMEOUT_MS = 10_000;

/** The subjects on which a message is a write or a request. */
const ACTING_SUBJECT = /^(wakeline\.(log|draft|v1|internal)\.|\$)/;

/** Where JetStream answers lifecycle and a backup. Services answer on the shorter `_INBOX.<user>.<id>`. */
const JETSTREAM_INBOX = /^_INBOX\.(lifecycle|backup)\.[^.]+\./;

/**
 * NATS doesn't check a reply subject against its sender's permissions. So an answer could write the log with our
 * rights, or pass for one of JetStream's.
 */
export function mayAnswer({ reply = '' }: Msg): boolean {
  return !ACTING_SUBJECT.test(reply) && !JETSTREAM_INBOX.test(reply);
}

export function OnQuery(kind: string, verb: string): MethodDecorator {
  return MessagePattern(querySubject(kind, verb));
}

/** Asks another service. Its own errors come back as a message; only a failure to reach it is thrown. */
export async function ask(
  nats: NatsConnection,
  service: string,
  subject: string,
  body: Uint8Array | string = '',
  fields?: MsgHdrs,
): Promise<Msg> {
  try {
    // No service may publish on lifecycle's shared inbox, where JetStream answers. So the request gets its own inbox.
    const noMux = subject.startsWith(INTERNAL);
    return await nats.request(subject, body, { timeout: TIMEOUT_MS, headers: fields, noMux });
  } catch (cause) {
    if (cause instanceof errors.TimeoutError) {
      const detail = `The ${service} service did not answer in ${TIMEOUT_MS / 1000} s`;
      throw new WakelineError(
        'timeout',
        subject.startsWith(COMMANDS) ? `${detail}; it is safe to send again with the same Idempotency-Key` : detail,
      );
    }
    const why = cause instanceof errors.RequestError && cause.isNoResponders() ? 'none is running' : messageOf(cause);
    throw new WakelineError('unavailable', `The ${service} service can't be reached: ${why}`, { cause });
  }
}

/** The same, with the answer parsed and its error thrown. */
export async function askJson<T>(
  nats: NatsConnection,
  service: string,
  subject: string,
  input: object = {},
  fields?: MsgHdrs,
): Promise<T> {
  const reply = await ask(nats, service, subject, JSON.stringify(input), fields);
  return answerOf(reply);
}

/** Answers a query that has `at`. */
export function askPast(nats: NatsConnection, { action, caller, input }: Call<object>): Promise<object> {
  const fields = headers();
  fields.set(ONLY_HEADER, scopeOf(caller).id ?? '');
  const owner = onlyOwner(caller);
  if (owner !== undefined) fields.set(OWNER_HEADER, JSON.stringify(owner));
  return askJson(nats, 'persistence', `${PAST}${action.kind}.${action.verb}`, input, fields);
}
