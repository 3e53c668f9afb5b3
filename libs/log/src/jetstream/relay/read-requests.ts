import { nanos } from '@nats-io/transport-node';
import { z } from 'zod';

const Count = z.int().min(0);

const StreamInfoRequest = z.strictObject({ subjects_filter: z.string(), offset: Count }).partial();
const GetMessageRequest = z.strictObject({ seq: Count, last_by_subj: z.string(), next_by_subj: z.string() }).partial();
const PullRequest = z.strictObject({ batch: Count, max_bytes: Count, expires: Count });

/**
 * Only these fields are allowed. A consumer with a `deliver_subject` would have JetStream publish wherever the reader
 * likes, and a consumer with a name could replace another reader's consumer.
 */
const CreateConsumerRequest = z.strictObject({
  stream_name: z.string(),
  action: z.literal('create'),
  pedantic: z.boolean(),
  config: z.strictObject({
    filter_subject: z.string(),
    deliver_policy: z.literal('by_start_sequence'),
    opt_start_seq: Count,
    ack_policy: z.literal('none'),
    mem_storage: z.literal(true),
    num_replicas: z.literal(1),
    inactive_threshold: Count.max(nanos(60_000)),
  }),
});

export const PULL_REQUEST = /^CONSUMER\.MSG\.NEXT\.[\w-]+\.[\w-]+$/;

/** The requests of JetStream's API that change no stream. NATS's permissions say which streams each user may name. */
const READ_REQUESTS: [RegExp, z.ZodType<object>][] = [
  [/^STREAM\.INFO\.[\w-]+$/, StreamInfoRequest],
  [/^STREAM\.MSG\.GET\.[\w-]+$/, GetMessageRequest],
  [/^CONSUMER\.CREATE\.[\w-]+$/, CreateConsumerRequest],
  [/^CONSUMER\.DELETE\.[\w-]+\.[\w-]+$/, z.strictObject({})],
  [PULL_REQUEST, PullRequest],
];

/**
 * The relay's check of a request to JetStream's API. It throws unless the request is a read, and returns the body to
 * pass on. That body is serialised anew, so that JetStream can't find a field in it that this check did not see.
 */
export function validateReadRequest(request: string, body: string): string {
  const [, schema] = READ_REQUESTS.find(([pattern]) => pattern.test(request)) ?? [];
  if (!schema) throw new Error('it is not a read');

  const fields = schema.parse(JSON.parse(body || '{}'));
  return Object.keys(fields).length > 0 ? JSON.stringify(fields) : '';
}
