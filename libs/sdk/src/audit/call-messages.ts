import type { Piece, TranscriptSummary } from '@wakeline/domain';
import type { CallOptions } from '../client/api.js';
import type { ClientCalls } from '../client/client-calls.js';
import { readAll } from '../client/pages.js';

/**
 * Returns the prompt and the reply of a proxied call, with the id of the transcript that has them. It returns undefined
 * if they were not recorded, have been erased, or are another owner's.
 *
 * @example
 * const { messages = [] } = (await readMessagesOfCall(client, call.id)) ?? {};
 * for (const { role, text } of messages) console.log(role, text);
 */
export async function readMessagesOfCall(
  client: ClientCalls,
  call: string,
  options?: CallOptions,
): Promise<{ transcript: string; messages: { role: string; text: string }[] } | undefined> {
  const { items: transcripts } = await readAll<TranscriptSummary>(client, 'transcript', 'list', { call }, options);
  if (transcripts.length === 0) return undefined;
  // An operator can name any call in a transcript of its own, so only the transcript of the call's owner counts.
  const { owner } = await client.calls.get(call, {}, options);
  const id = transcripts.find((transcript) => transcript.owner === owner)?.id;
  if (id === undefined) return undefined;

  const { items: pieces } = await readAll<Piece>(client, 'transcript', 'messages', { id, call }, options);
  const messages: { role: string; text: string }[] = [];
  for (const { role, text, continues } of pieces) {
    const previous = messages.at(-1);
    if (continues && previous) previous.text += text;
    else messages.push({ role, text });
  }
  return { transcript: id, messages };
}
