import { useEffect, useState } from 'react';
import type { Message, StreamItem } from 'wakeline/browser';
import { client } from '../api/client.js';
import { reloadAllQueries } from '../api/live-query.js';
import { sleep } from '../api/sleep.js';
import { usePastTime } from '../routing/moment.js';

const MAX_KEPT_MESSAGES = 32;
const RETRY_DELAY_MS = 2000;

/** The part of a reply that has been streamed so far. */
export interface ReplyDraft {
  turn: number;
  text: string;
}

export interface ConversationStream {
  draft?: ReplyDraft | undefined;
  /** The latest finished messages, which a query may not return yet. */
  messages: Message[];
  /** The server's warning about the latest turn that has started. */
  warning?: string | undefined;
}

/**
 * Follows a conversation's reply as the model writes it. Drafts are not in the log, so in the past the result is empty.
 */
export function useConversationStream(conversationId: string): ConversationStream {
  const at = usePastTime();
  const [stream, setStream] = useState<ConversationStream>({ messages: [] });

  useEffect(() => {
    if (at) {
      setStream({ messages: [] });
      return undefined;
    }
    const controller = new AbortController();
    void followWithRetries(conversationId, controller.signal, setStream);
    return () => controller.abort();
  }, [conversationId, at]);

  return stream;
}

async function followWithRetries(
  conversationId: string,
  signal: AbortSignal,
  onChange: (stream: ConversationStream) => void,
): Promise<void> {
  while (!signal.aborted) {
    let stream: ConversationStream = { messages: [] };
    onChange(stream);
    try {
      for await (const item of client.stream(conversationId, { signal })) {
        stream = applyStreamItem(stream, item);
        // Every item but a chunk of text means that the stored conversation has changed.
        if (item.type !== 'chunk') reloadAllQueries();
        onChange(stream);
      }
      return;
    } catch {
      // The page's own queries report what is wrong, so the stream only tries again.
      await sleep(RETRY_DELAY_MS);
    }
  }
}

function applyStreamItem(stream: ConversationStream, item: StreamItem): ConversationStream {
  switch (item.type) {
    case 'start':
      return { ...stream, draft: { turn: item.turn, text: '' }, warning: item.warning };
    case 'chunk': {
      // A chunk replaces the draft from its offset on, so a chunk that arrives twice does no harm.
      const textBefore = (stream.draft?.text ?? '').slice(0, item.offset);
      return { ...stream, draft: { turn: item.turn, text: textBefore + item.text } };
    }
    case 'message': {
      const messages = [...stream.messages, item.message].slice(-MAX_KEPT_MESSAGES);
      const isFinishedReply = item.message.role === 'model';
      return { ...stream, messages, draft: isFinishedReply ? undefined : stream.draft };
    }
    case 'end':
      return { ...stream, draft: undefined };
    default:
      return stream;
  }
}
