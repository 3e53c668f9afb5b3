import type { ReactNode } from 'react';
import type { ConversationSummary } from 'wakeline/browser';
import { useEntityList } from '../api/use-entity-list.js';
import { hrefWithParams, setParams } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { EmptyState } from '../ui/empty-state.js';
import { Field } from '../ui/field.js';
import { TextFilter } from '../ui/filters.js';
import { formatCount } from '../ui/format.js';
import { Chat } from './chat.js';
import { ImportForm } from './import-form.js';
import { ListDetailLayout } from './list-detail-layout.js';
import { NewChatForm } from './new-chat-form.js';

/** The address's filters for the list of conversations. */
interface ChatFilter {
  search: string | undefined;
  /** The list has either only archived conversations, or only the others. */
  archived: boolean;
}

/** A searchable list of conversations. Beside it is the open conversation, or else the forms to begin or import one. */
export function ChatsTab(): ReactNode {
  const { id, params } = useRoute();
  const filter = { search: params.q?.trim() || undefined, archived: Boolean(params.archived) };
  const list = useEntityList<ConversationSummary>('conversation', filter);
  return (
    <ListDetailLayout
      list={list}
      aboveList={<ChatFilters {...filter} />}
      titleOf={({ title }) => title || 'New conversation'}
      captionOf={({ messageCount }) => formatCount(messageCount, 'message')}
      emptyState={<NoChats {...filter} />}
    >
      {id ? (
        <Chat id={id} />
      ) : (
        <>
          <NewChatForm />
          <ImportForm />
        </>
      )}
    </ListDetailLayout>
  );
}

function ChatFilters({ search, archived }: ChatFilter): ReactNode {
  return (
    <>
      <div className="filters padded">
        <TextFilter param="q" label="Search" />
        <Field
          label="Archived"
          type="checkbox"
          checked={archived}
          onChange={() => setParams({ archived: archived ? '' : '1' })}
        />
      </div>
      {search && <HiddenMatchesLink key={String(archived)} search={search} archived={archived} />}
    </>
  );
}

function NoChats({ search, archived }: ChatFilter): ReactNode {
  if (!search && !archived) return <EmptyState cliCommand="wakeline chat">No conversation is here.</EmptyState>;
  return (
    <EmptyState>
      No {archived ? 'archived' : 'unarchived'} conversation {search ? 'matches' : 'is here'}.
    </EmptyState>
  );
}

/** Says how many conversations match the search but are hidden by the "Archived" checkbox, and links to them. */
function HiddenMatchesLink({ search, archived }: ChatFilter): ReactNode {
  const { data } = useEntityList<ConversationSummary>('conversation', { search, archived: !archived });
  if (!data?.items.length) return null;

  const { items, hasMore } = data;
  const count = formatCount(items.length, archived ? 'unarchived conversation' : 'archived conversation');
  return (
    <p className="padded">
      <a href={hrefWithParams({ archived: archived ? '' : '1' })}>
        {hasMore ? `Over ${count}` : count} {items.length === 1 ? 'matches' : 'match'}
      </a>
    </p>
  );
}
