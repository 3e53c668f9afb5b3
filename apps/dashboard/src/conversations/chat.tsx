import { useState, type ReactNode } from 'react';
import { readAll, type ConversationSummary, type Message } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { useIsPast, usePastTime } from '../routing/moment.js';
import { hrefTo, hrefToEntity } from '../routing/navigation.js';
import { Badge } from '../ui/badge.js';
import { AsyncButton, CommandButton } from '../ui/buttons.js';
import { downloadFile } from '../ui/download.js';
import { formatCount } from '../ui/format.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { Composer } from './composer.js';
import { DeleteButton } from '../ui/delete-button.js';
import { useDisplayNames, type DisplayNames } from './display-names.js';
import { Transcript } from './transcript.js';

const MESSAGES_PER_PAGE = 50;

interface LoadedChat {
  conversation: ConversationSummary;
  /** The latest messages, in the order that they were stored. */
  messages: Message[];
}

/** One open conversation: its heading, its messages, and the form for the next message. */
export function Chat({ id }: { id: string }): ReactNode {
  const at = usePastTime();
  const [messageLimit, setMessageLimit] = useState(MESSAGES_PER_PAGE);
  const query = useLiveQuery<LoadedChat>({ kind: 'conversation', id }, [messageLimit], async (freshness, previous) => {
    const conversation = await client.conversations.get(id, { ...freshness, at });
    const messages = await readMessages(conversation, previous?.messages ?? [], messageLimit);
    return { conversation, messages };
  });

  return (
    <section className="card chat" aria-label="Conversation">
      <WhenLoaded query={query}>
        {(chat) => (
          <ChatContents {...chat} onShowEarlier={() => setMessageLimit(chat.messages.length + MESSAGES_PER_PAGE)} />
        )}
      </WhenLoaded>
    </section>
  );
}

/** The first read gets the last `limit` messages. A message never changes, so later reads only add the new messages. */
async function readMessages(
  { id, messageCount }: ConversationSummary,
  knownMessages: Message[],
  limit: number,
): Promise<Message[]> {
  const lastKnown = knownMessages.at(-1);
  const from = lastKnown ? lastKnown.index + 1 : Math.max(0, messageCount - limit);
  if (from >= messageCount) return knownMessages;

  const { items } = await readAll<Message>(client, 'conversation', 'messages', { id, from });
  // This query always reads the present, so it may return messages from after the summary's moment.
  const newMessages = items.filter(({ index }) => index < messageCount);
  return [...knownMessages, ...newMessages];
}

function ChatContents({
  conversation,
  messages,
  onShowEarlier,
}: LoadedChat & { onShowEarlier: () => void }): ReactNode {
  const names = useDisplayNames(conversation, messages);
  return (
    <>
      <ChatHead conversation={conversation} names={names} />
      <Transcript conversation={conversation} messages={messages} names={names} onShowEarlier={onShowEarlier} />
      <Composer conversation={conversation} />
    </>
  );
}

/** If the conversation runs a writing task, `serves` names the persona, feedback or project that it writes for. */
function ChatHead({ conversation, names }: { conversation: ConversationSummary; names: DisplayNames }): ReactNode {
  const { id, title, state, archived, tokens, owner, permissions, serves } = conversation;
  const isPast = useIsPast();
  const exportAs = (format: 'json' | 'markdown', extension: string): Promise<void> =>
    downloadFile(`${id}.${extension}`, client.export(id, { format }));
  const toggleArchived = (): Promise<unknown> =>
    archived ? client.conversations.unarchive(id) : client.conversations.archive(id);

  return (
    <div className="card-head">
      <div>
        <h2>
          {title || 'New conversation'} {state !== 'idle' && <Badge state={state} />}
        </h2>
        <small>
          <a href={hrefTo('audit', { kind: 'conversation', id })}>{id}</a> · {formatCount(tokens, 'token')}
          {owner !== 'unauthenticated' && ` · ${owner}`}
          {permissions.length > 0 && ` · may ${permissions.join(', ')}`}
          {serves && <a href={hrefToEntity(serves)}>{` · for the ${serves.kind} ${names.writesFor ?? ''}`}</a>}
        </small>
      </div>
      <div className="actions">
        {!isPast && <AsyncButton onPress={() => exportAs('markdown', 'md')}>Export Markdown</AsyncButton>}
        {!isPast && <AsyncButton onPress={() => exportAs('json', 'json')}>Export JSON</AsyncButton>}
        <CommandButton requires="conversation.archive" onPress={toggleArchived}>
          {archived ? 'Unarchive' : 'Archive'}
        </CommandButton>
        <DeleteButton kind="conversation" />
      </div>
    </div>
  );
}
