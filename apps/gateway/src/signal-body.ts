import { checkMessageSize, parseBody } from '@wakeline/domain';
import type { FastifyRequest } from 'fastify';

export const SIGNAL_ROUTE = '/v1/runs/{id}/signals/{name}';

const JSON_MEDIA_TYPE = /^application\/([\w.-]+\+)?json\b/i;
const OBJECT_OR_LIST = /^\s*[[{]/;

/** A JSON body gives its value, and any other body gives its text. An empty body gives no value. */
export function signalValueOf({ body, headers }: FastifyRequest): unknown {
  const bytes = body as Buffer | undefined;
  if (!bytes?.length) return undefined;
  checkMessageSize('The body', bytes.length);

  const text = bytes.toString();
  const contentType = headers['content-type'] ?? '';
  // Unless it is told otherwise, curl sends JSON as a form.
  const isUnlabelledJson = !contentType.startsWith('text/') && OBJECT_OR_LIST.test(text);
  return JSON_MEDIA_TYPE.test(contentType) || isUnlabelledJson ? parseBody(bytes) : text;
}
