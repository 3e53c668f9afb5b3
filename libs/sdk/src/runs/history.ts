import { eventType, inflate, LIMITS, nestsDeeperThan, readChange, run, unless, WakelineError } from '@wakeline/domain';
import type { Attempted, CloudEvent, HistoryItem, Inflated, MemoryChange, RunChange } from '@wakeline/domain';
import type { CallOptions } from '../client/api.js';
import { blobReader } from '../client/blobs.js';
import type { ClientCalls } from '../client/calls.js';
import { pages } from '../client/pages.js';

/** A run's events in order, or only those of one name, with the text of their blobs in place. */
export async function* runHistory(
  client: ClientCalls,
  id: string,
  options: CallOptions = {},
  only?: RunChange['name'],
): AsyncGenerator<{ change: Inflated<RunChange>; event: CloudEvent }> {
  const type = only && eventType(run.name, only);
  const readBlob = blobReader((part) => client.runs.blob(id, part, options));
  for await (const page of pages<HistoryItem>(client, run.name, 'events', { id, type }, options)) {
    for (const { event } of page) {
      const change = readChange(run.name, event);
      if (typeof change === 'string')
        throw new WakelineError('unavailable', `The run ${id} has a ${event.type}, which needs a newer Wakeline`, {
          reason: 'newer_event',
        });
      const { name, data } = change as RunChange;
      yield { event, change: { name, data: await inflate(run.events[name], data, readBlob) } as Inflated<RunChange> };
    }
  }
}

export function outputOf({ output, isJson }: Pick<Inflated<Attempted>, 'output' | 'isJson'>): unknown {
  return isJson && output !== undefined ? fromJson(output) : output;
}

/** Any worker may have written the text, so it may be no JSON, or too deep for whatever walks it. */
export function fromJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text, (_, part: object) => Object.freeze(part));
    return nestsDeeperThan(value, 4 * LIMITS.nesting) ? text : value;
  } catch {
    return text;
  }
}

/** A memory as its own event has it. */
export async function memoryFromLog(client: ClientCalls, id: string, options: CallOptions): Promise<object> {
  const page = await client.memories.events(id, { limit: 1 }, options).catch(unless('not_found'));
  const event = page?.items[0]?.event;
  if (event?.type !== eventType('memory', 'remembered')) return { id, forgotten: true };
  const { key, text, provenance } = event.data as Extract<MemoryChange, { name: 'remembered' }>['data'];
  return { id, key, text, createdAt: event.time, createdBy: event.authid, provenance };
}
