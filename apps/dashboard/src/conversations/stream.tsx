import { useDeferredValue, useEffect, useState, type ReactNode } from 'react';
import type { Message } from 'wakeline/browser';
import { reloadAll } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client, sleep } from '../live/session.js';
import { Markdown } from './markdown.js';
import { UnservedPool } from './pool.js';

const KEPT = 32;

export interface Streamed {
  /** The reply that is being written. */
  draft?: { turn: number; text: string } | undefined;
  /** The latest messages, which the view may not have yet. */
  messages: Message[];
  warning?: string | undefined;
}

export function useStream(id: string): Streamed {
  const at = useAt();
  const [streamed, setStreamed] = useState<Streamed>({ messages: [] });
  useEffect(() => {
    const ending = new AbortController();
    const { signal } = ending;
    const follow = async (): Promise<void> => {
      let now: Streamed = { messages: [] };
      setStreamed(now);
      for await (const item of at ? [] : client.stream(id, { signal })) {
        if (item.type === 'start') now = { ...now, draft: { turn: item.turn, text: '' }, warning: item.warning };
        if (item.type === 'chunk')
          now = { ...now, draft: { turn: item.turn, text: (now.draft?.text ?? '').slice(0, item.offset) + item.text } };
        if (item.type === 'message') now = { ...now, messages: [...now.messages, item.message].slice(-KEPT) };
        if (item.type === 'end' || (item.type === 'message' && item.message.role === 'model'))
          now = { ...now, draft: undefined };
        if (item.type !== 'chunk') reloadAll();
        setStreamed(now);
      }
    };
    // The page's own queries say why it has failed.
    const keepFollowing = (): void =>
      void follow().catch(() => sleep(2000).then(() => signal.aborted || keepFollowing()));
    keepFollowing();
    return () => ending.abort();
  }, [id, at]);
  return streamed;
}

export function Draft({ text }: { text: string }): ReactNode {
  const shown = useDeferredValue(text);
  return <div className="writing">{shown ? <Markdown>{shown}</Markdown> : <p className="muted">Writing…</p>}</div>;
}

/** What an agent is writing for a persona or a stage. */
export function Writing({ conversation, pool }: { conversation: string; pool: string }): ReactNode {
  const { draft, messages } = useStream(conversation);
  const text = draft?.text ?? messages.findLast(({ role }) => role === 'model')?.text;
  if (text !== undefined) return <Draft text={text} />;
  return (
    <>
      <p className="muted">Waiting for a worker of the pool {pool}…</p>
      <UnservedPool pool={pool} />
    </>
  );
}
