// The steps that `run.proxy()` makes, one for each request of an SDK. Such a step's output is the provider's response.

import type { BlobRef, TraceEntry } from 'wakeline/browser';

type Output = string | BlobRef | undefined;

export function isProxied(attempt: TraceEntry | undefined): boolean {
  return attempt?.skill === 'proxy';
}

/** The response's status and body. The record itself has the body as an escaped text, or compressed if it streamed. */
export function readableResponseOf(output: Output): Output {
  if (typeof output !== 'string') return output;
  const { status, body } = (parseOrUndefined(output) ?? {}) as { status?: number; body?: string };
  if (status === undefined) return output;
  if (body === undefined) {
    return `HTTP ${status}, with a stream that is stored compressed. The call's page has its text.`;
  }

  const json = parseOrUndefined(body);
  return `HTTP ${status}\n${json === undefined ? body : JSON.stringify(json, null, 2)}`;
}

/** A provider's error need not be JSON. */
function parseOrUndefined(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
