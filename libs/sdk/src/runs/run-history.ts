import { entityIdOf, eventType, inlineBlobs, LIMITS, nestsDeeperThan, readChange } from '@wakeline/domain';
import { notFoundError, run, WakelineError } from '@wakeline/domain';
import type { AttemptReport, CloudEvent, HistoryItem, WithBlobsInlined, RunChange } from '@wakeline/domain';
import type { CallOptions } from '../client/api.js';
import { blobReader } from '../client/blob-reader.js';
import type { ClientCalls } from '../client/client-calls.js';
import { pages } from '../client/pages.js';

/** A step's input may have other steps' outputs inside it, so stored JSON may nest deeper than a request may. */
const MAX_STORED_JSON_NESTING = 4 * LIMITS.nesting;

/**
 * Yields a run's events in order, or only those with a name or after a position. Each comes with its typed name and
 * data as `change`, in which every reference to a blob is replaced by the blob's text. A worker resumes a run from this
 * history. It throws `not_found` when it comes to a deleted run's tombstone.
 */
export async function* readRunHistory(
  client: ClientCalls,
  id: string,
  options: CallOptions = {},
  only: { name?: RunChange['name']; after?: number } = {},
): AsyncGenerator<HistoryItem & { change: WithBlobsInlined<RunChange> }> {
  const type = only.name && eventType(run.name, only.name);
  for await (const page of pages<HistoryItem>(client, run.name, 'events', { id, type, after: only.after }, options)) {
    for (const { event, position } of page) {
      const change = await readRunChange(client, event, options);
      if (change.name === run.erasure.tombstone) throw notFoundError(run.name, id);
      yield { event, position, change };
    }
  }
}

/** The typed name and data of a run's event, with every reference to a blob replaced by the blob's text. */
export async function readRunChange(
  client: ClientCalls,
  event: CloudEvent,
  options: CallOptions,
): Promise<WithBlobsInlined<RunChange>> {
  const id = entityIdOf(event);
  const stored = readChange(run.name, event);
  // `readChange` returns a string, which says why, for an event that it can't read.
  if (typeof stored === 'string') {
    const detail = `The run ${id} has a ${event.type}, which needs a newer Wakeline`;
    throw new WakelineError('unavailable', detail, { reason: 'newer_event' });
  }

  const { name } = stored as RunChange;
  const readBlob = blobReader((part) => client.runs.blob(id, part, options));
  const data = await inlineBlobs(run.events[name], stored.data, readBlob);
  return { name, data } as WithBlobsInlined<RunChange>;
}

/** The output of an attempt at a step, as a value if it was stored as JSON, and otherwise as its text. */
export function outputOf({ output, isJson }: Pick<WithBlobsInlined<AttemptReport>, 'output' | 'isJson'>): unknown {
  return isJson && output !== undefined ? parseStoredJson(output) : output;
}

/**
 * Parses JSON text from a run's event into a deeply frozen value. Any worker may have written the text, so it may not
 * be JSON, or may nest too deeply for the code that will walk it. In those cases, this returns the text itself.
 */
export function parseStoredJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text, (_, part: object) => Object.freeze(part));
    return nestsDeeperThan(value, MAX_STORED_JSON_NESTING) ? text : value;
  } catch {
    return text;
  }
}
