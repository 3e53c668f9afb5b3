// Shows a reply while the model is still writing it.

import { useDeferredValue, type ReactNode } from 'react';
import { NoWorkersWarning } from '../pools/no-workers-warning.js';
import { Markdown } from './markdown.js';
import { useConversationStream } from './use-conversation-stream.js';

/**
 * The progress of a writing task, such as a persona's backstory or a project's stage.
 * Each task runs as a conversation of its own.
 */
export function WritingTaskProgress({ conversationId, pool }: { conversationId: string; pool: string }): ReactNode {
  const { draft, messages } = useConversationStream(conversationId);
  // The finished reply stays in view until the persona or the project has taken it over.
  const text = draft?.text ?? messages.findLast(({ role }) => role === 'model')?.text;
  if (text === undefined) return <WaitingForWorker pool={pool} />;
  return <StreamingText text={text} />;
}

export function StreamingText({ text }: { text: string }): ReactNode {
  // Chunks can arrive faster than Markdown is rendered. A deferred value lets React skip the versions in between.
  const shownText = useDeferredValue(text);
  return (
    <div className="streaming">{shownText ? <Markdown>{shownText}</Markdown> : <p className="muted">Writing…</p>}</div>
  );
}

export function WaitingForWorker({ pool }: { pool: string }): ReactNode {
  return (
    <>
      <p className="muted">Waiting for a worker of the pool {pool}…</p>
      <NoWorkersWarning pool={pool} />
    </>
  );
}
