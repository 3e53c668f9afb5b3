import { errors, headers, type Msg, type MsgHdrs, type NatsConnection } from '@nats-io/transport-node';
import { MessagePattern } from '@nestjs/microservices';
import { INTERNAL_SUBJECT_PREFIX, messageOf, querySubject } from '@wakeline/domain';
import {
  COMMAND_SUBJECT_PREFIX,
  parseNatsReply,
  Id,
  ownerFilterOf,
  readScopeOf,
  UploadBlobPartInput,
  WakelineError,
} from '@wakeline/domain';
import { z } from 'zod';
import type { AdmittedRequest } from './request.js';

/** The gateway sets this header on each request that it forwards. */
export const VIA_HEADER = 'Wakeline-Via';

/** Each service publishes under this prefix several times a second, to show that it is up and can reach NATS. */
export const PULSE_PREFIX = `${INTERNAL_SUBJECT_PREFIX}pulse.`;
export const PULSE_EVERY_MS = 250;

/** A request under this prefix gets no responder while no replica of the service is up. */
export const PING_PREFIX = `${INTERNAL_SUBJECT_PREFIX}ping.`;

/** Under this prefix, lifecycle's sweeper asks a kind's view for its leases and its pending work. */
export const WATCHED_PREFIX = `${INTERNAL_SUBJECT_PREFIX}watched.`;
export const WatchedQuery = z.object({ nowMs: z.int(), after: z.string(), leases: z.boolean().default(true) });

/** Under this prefix, persistence answers any kind's `get` or `list` for a moment in the past. */
export const PAST_QUERY_PREFIX = `${INTERNAL_SUBJECT_PREFIX}past.`;

/** On this subject, any service reports a denial to lifecycle, for the audit trail. */
export const DENIAL_SUBJECT = `${INTERNAL_SUBJECT_PREFIX}denied`;

/** On this subject, the gateway sends lifecycle the parts of a blob, in order. */
export const BLOB_PART_SUBJECT = `${INTERNAL_SUBJECT_PREFIX}blob-part`;
export const BlobPart = UploadBlobPartInput.omit({ lease: true }).extend({ kind: z.string(), id: Id });

/** On a query about the past, this header has the id of the one entity that the caller may see. */
export const ONLY_ID_HEADER = 'Wakeline-Only';

/** On a query about the past, this header has the one owner whose entities the caller may see, as JSON. */
export const OWNER_HEADER = 'Wakeline-Owner';

/** This is longer than a query waits for its position, so that the service's own and more exact error comes first. */
const REQUEST_TIMEOUT_MS = 10_000;

/** The subjects on which publishing a message has an effect: it writes to a stream, or sends a request. */
const EFFECTFUL_SUBJECT = /^(wakeline\.(log|draft|v1|internal)\.|\$)/;

/** Where JetStream answers lifecycle and a backup. Services answer on the shorter `_INBOX.<user>.<id>`. */
const JETSTREAM_INBOX = /^_INBOX\.(lifecycle|backup)\.[^.]+\./;

/**
 * Whether it is safe to publish on a message's reply subject. NATS doesn't check a reply subject against its sender's
 * permissions. So a sender could have this service's answer written to the log, or make the answer pass for one of
 * JetStream's.
 */
export function hasSafeReplySubject({ reply = '' }: Msg): boolean {
  return !EFFECTFUL_SUBJECT.test(reply) && !JETSTREAM_INBOX.test(reply);
}

/** Marks a controller's method as the handler of one query. */
export function OnQuery(kind: string, verb: string): MethodDecorator {
  return MessagePattern(querySubject(kind, verb));
}

/**
 * Sends a request to another service. The service's own errors come back as a message. Only a failure to reach the
 * service is thrown.
 */
export async function callService(
  nats: NatsConnection,
  service: string,
  subject: string,
  body: Uint8Array | string = '',
  requestHeaders?: MsgHdrs,
): Promise<Msg> {
  try {
    // No service may publish on lifecycle's shared inbox, where JetStream answers. So the request gets its own inbox.
    const noMux = subject.startsWith(INTERNAL_SUBJECT_PREFIX);
    return await nats.request(subject, body, { timeout: REQUEST_TIMEOUT_MS, headers: requestHeaders, noMux });
  } catch (cause) {
    if (cause instanceof errors.TimeoutError) {
      const detail = `The ${service} service did not answer in ${REQUEST_TIMEOUT_MS / 1000} s`;
      throw new WakelineError(
        'timeout',
        subject.startsWith(COMMAND_SUBJECT_PREFIX)
          ? `${detail}; it is safe to send again with the same Idempotency-Key`
          : detail,
      );
    }
    const reason =
      cause instanceof errors.RequestError && cause.isNoResponders() ? 'none is running' : messageOf(cause);
    throw new WakelineError('unavailable', `The ${service} service can't be reached: ${reason}`, { cause });
  }
}

/** Sends JSON to another service, and returns its parsed answer. The service's own errors are thrown. */
export async function callServiceJson<T>(
  nats: NatsConnection,
  service: string,
  subject: string,
  input: object = {},
  requestHeaders?: MsgHdrs,
): Promise<T> {
  const reply = await callService(nats, service, subject, JSON.stringify(input), requestHeaders);
  return parseNatsReply(reply);
}

/** Has persistence answer a query that has `at`, limited to what the caller may see. */
export function queryThePast(
  nats: NatsConnection,
  { action, caller, input }: AdmittedRequest<object>,
): Promise<object> {
  const requestHeaders = headers();
  requestHeaders.set(ONLY_ID_HEADER, readScopeOf(caller).id ?? '');
  const owner = ownerFilterOf(caller);
  if (owner !== undefined) requestHeaders.set(OWNER_HEADER, JSON.stringify(owner));
  return callServiceJson(
    nats,
    'persistence',
    `${PAST_QUERY_PREFIX}${action.kind}.${action.verb}`,
    input,
    requestHeaders,
  );
}
