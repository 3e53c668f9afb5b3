import { useEffect, useRef, type ComponentProps, type ReactNode } from 'react';
import type { ConversationSummary, Message, Turn } from 'wakeline/browser';
import { client } from '../api/client.js';
import { CommandButton } from '../ui/buttons.js';
import { Callout } from '../ui/callout.js';
import { EmptyState } from '../ui/empty-state.js';
import { formatCount } from '../ui/format.js';
import { Prose } from '../ui/text.js';
import { ChatMessage } from './chat-message.js';
import type { DisplayNames } from './display-names.js';
import { StreamingText, WaitingForWorker } from './streaming-reply.js';
import { ToolApproval } from './tool-approval.js';
import { useConversationStream, type ConversationStream, type ReplyDraft } from './use-conversation-stream.js';

/** A reader who is within this distance of the end counts as being at the end. */
const NEAR_END_PX = 80;

interface TranscriptProps {
  conversation: ConversationSummary;
  /** The stored messages that have been loaded. */
  messages: Message[];
  names: DisplayNames;
  onShowEarlier: () => void;
}

/** The scrolling part of a chat: its messages, the reply that is being streamed, and what the chat waits for. */
export function Transcript({ conversation, messages, names, onShowEarlier }: TranscriptProps): ReactNode {
  const { id, calls, messageCount } = conversation;
  const stream = useConversationStream(id);
  const scrollProps = useStickToEnd();

  // The stream can be ahead of the query, so it supplies the messages that the summary does not count yet.
  const streamedMessages = stream.messages.filter(({ index }) => index >= messageCount);
  const allMessages = [...messages, ...streamedMessages].sort(inReadingOrder);
  const hasEarlierMessages = (messages[0]?.index ?? 0) > 0;
  const callsToApprove = calls.filter((call) => call.state === 'asked');

  return (
    <div className="transcript" role="group" aria-label="Messages" tabIndex={0} {...scrollProps}>
      <div>
        {hasEarlierMessages && (
          <button className="more" onClick={onShowEarlier}>
            Earlier messages
          </button>
        )}
        {allMessages.length === 0 && <EmptyState>Nothing has been said yet.</EmptyState>}
        <MessageList messages={allMessages} draft={stream.draft} names={names} />
        {callsToApprove.map(({ call: callId, tool, preview = '' }) => (
          <ToolApproval
            key={callId}
            conversationId={id}
            callId={callId}
            tool={tool}
            modelName={names.model}
            // The summary has only a preview of the input.
            // The message that made the call has all of it, if that is loaded.
            input={findToolInput(allMessages, callId) ?? preview}
          />
        ))}
        <TurnStatus conversation={conversation} stream={stream} />
      </div>
    </div>
  );
}

/** The props for a scrolling box that follows its growing content, for as long as the reader stays at the end. */
function useStickToEnd(): Pick<ComponentProps<'div'>, 'ref' | 'onScroll'> {
  const boxRef = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useEffect(() => {
    const box = boxRef.current;
    const observer = new ResizeObserver(() => {
      if (isAtEnd.current) box?.scrollTo(0, box.scrollHeight);
    });
    if (box?.firstElementChild) observer.observe(box.firstElementChild);
    return () => observer.disconnect();
  }, []);

  return {
    ref: boxRef,
    onScroll({ currentTarget: box }) {
      isAtEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX;
    },
  };
}

/** A message that is sent during a reply is stored before that reply, but read after it, so turns set the order. */
function inReadingOrder(a: Message, b: Message): number {
  return turnOf(a) - turnOf(b) || a.index - b.index;
}

/** A turn is named by the index of the user's message that it answers. That message has no `turn` of its own. */
function turnOf({ turn, index }: Message): number {
  return turn ?? index;
}

function findToolInput(messages: Message[], callId: string): string | undefined {
  const calls = messages.flatMap((message) => message.calls ?? []);
  return calls.find(({ call }) => call === callId)?.input;
}

interface MessageListProps {
  messages: Message[];
  draft: ReplyDraft | undefined;
  names: DisplayNames;
}

/** The reply that is being streamed goes at the end of its own turn, before the messages of later turns. */
function MessageList({ messages, draft, names }: MessageListProps): ReactNode {
  const isAfterDraft = (message: Message): boolean => draft !== undefined && turnOf(message) > draft.turn;
  const renderMessage = (message: Message): ReactNode => (
    <ChatMessage key={message.index} message={message} names={names} />
  );
  return (
    <ol>
      {messages.filter((message) => !isAfterDraft(message)).map(renderMessage)}
      {draft && (
        <li className="message model">
          <small>
            <strong>{names.model}</strong>
          </small>
          <StreamingText text={draft.text} />
        </li>
      )}
      {messages.filter(isAfterDraft).map(renderMessage)}
    </ol>
  );
}

/** What follows the messages: warnings about the current or last turn, a wait for a worker, or a button to retry. */
function TurnStatus({
  conversation,
  stream,
}: {
  conversation: ConversationSummary;
  stream: ConversationStream;
}): ReactNode {
  const { id, state, pool, lastTurn, serves } = conversation;
  const endedTurn = state === 'idle' ? lastTurn : undefined;
  const isWaitingForWorker = state === 'waiting' && !stream.draft;
  // A conversation that writes for a persona, feedback or a project is started again from that entity's page.
  const isRetryable = !serves && endedTurn && endedTurn.outcome !== 'completed';
  return (
    <>
      {endedTurn && <ContextWarnings turn={endedTurn} />}
      {stream.warning && <Callout tone="attention">{stream.warning}</Callout>}
      {isWaitingForWorker && <WaitingForWorker pool={pool} />}
      {isRetryable && (
        <CommandButton requires="conversation.retry" onPress={() => client.conversations.retry(id)}>
          Try again
        </CommandButton>
      )}
    </>
  );
}

/** Says what the model did not get to read in a turn. */
function ContextWarnings({ turn: { trimmed, warning } }: { turn: Turn }): ReactNode {
  const omittedCount = trimmed ?? 0;
  return (
    <>
      {omittedCount > 0 && (
        <p className="muted">
          The model did not see {formatCount(omittedCount, 'earlier message')}, to fit its context.
        </p>
      )}
      {warning && (
        <Callout tone="attention">
          <Prose>{warning}</Prose>
        </Callout>
      )}
    </>
  );
}
