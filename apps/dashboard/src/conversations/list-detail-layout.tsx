import type { ReactNode } from 'react';
import type { QueryResult } from '../api/live-query.js';
import type { PartialList } from '../api/use-entity-list.js';
import { hrefTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { Badge } from '../ui/badge.js';
import { ShowMoreEntities } from '../ui/paging.js';
import { TimeAgo } from '../ui/time-ago.js';
import { WhenLoaded } from '../ui/when-loaded.js';

/** These states are ordinary, so they get no badge in the list. */
const UNMARKED_STATES = ['idle', 'open', 'done'];

interface ListEntry {
  id: string;
  state: string;
  updatedAt: string;
}

interface ListDetailLayoutProps<Entry> {
  list: QueryResult<PartialList<Entry>>;
  titleOf: (entry: Entry) => string;
  /** The small text under an entry's title. */
  captionOf: (entry: Entry) => string;
  aboveList?: ReactNode;
  emptyState: ReactNode;
  /** The detail: the entity that the address names, or else a form for a new entity. */
  children: ReactNode;
}

/**
 * The layout of the tabs for chats, personas, feedback and projects: a list, with a detail beside it.
 * A phone hides the list while an entity is open.
 */
export function ListDetailLayout<Entry extends ListEntry>(props: ListDetailLayoutProps<Entry>): ReactNode {
  const { list, titleOf, captionOf, aboveList, emptyState, children } = props;
  const { page, id: openId, params } = useRoute();

  const renderEntry = (entry: Entry): ReactNode => (
    <li key={entry.id}>
      <a href={hrefTo(`${page}/${entry.id}`, params)} aria-current={entry.id === openId}>
        <span className="clamp">{titleOf(entry) || entry.id}</span>
        {!UNMARKED_STATES.includes(entry.state) && <Badge state={entry.state} />}
        <small>
          {captionOf(entry)} · <TimeAgo time={entry.updatedAt} />
        </small>
      </a>
    </li>
  );
  return (
    <div className={`list-detail ${openId ? 'opened' : ''}`}>
      <section className="card entity-list" aria-label={`All ${page}`}>
        {aboveList}
        <WhenLoaded query={list}>
          {({ items, hasMore }) => (
            <>
              {items.length === 0 && emptyState}
              <ul>{items.map(renderEntry)}</ul>
              {hasMore && <ShowMoreEntities />}
            </>
          )}
        </WhenLoaded>
      </section>
      {/* The key gives each entity a detail with fresh state. */}
      <div key={openId}>{children}</div>
    </div>
  );
}
