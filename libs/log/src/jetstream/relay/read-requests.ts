import { nanos } from '@nats-io/transport-node';
import { z } from 'zod';

const Count = z.int().min(0);

const StreamInfo = z.strictObject({ subjects_filter: z.string(), offset: Count }).partial();
const GetMessage = z.strictObject({ seq: Count, last_by_subj: z.string(), next_by_subj: z.string() }).partial();
const Pull = z.strictObject({ batch: Count, max_bytes: Count, expires: Count });

/**
 * A consumer with a `deliver_subject` would have JetStream publish wherever the reader likes.
 * One with a name could replace another reader's.
 */
const CreateConsumer = z.strictObject({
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
  [/^STREAM\.INFO\.[\w-]+$/, StreamInfo],
  [/^STREAM\.MSG\.GET\.[\w-]+$/, GetMessage],
  [/^CONSUMER\.CREATE\.[\w-]+$/, CreateConsumer],
  [/^CONSUMER\.DELETE\.[\w-]+\.[\w-]+$/, z.strictObject({})],
  [PULL_REQUEST, Pull],
];

/**
 * Returns the body to send to JetStream, and throws unless the request is a read.
 * The body is written anew, so that JetStream can't find a field in it that this check did not see.
 */
export function checkedBody(request: string, body: string): string {
  const schema = READ_REQUESTS.find(([pattern]) => pattern.test(request))?.[1];
  if (!schema) throw new Error('it is not a read');
  const fields = schema.parse(JSON.parse(body || '{}'));
  return Object.keys(fields).length > 0 ? JSON.stringify(fields) : '';
}
