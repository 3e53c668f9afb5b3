import { useState, type ReactNode } from 'react';
import { client } from '../api/client.js';
import { useRoute } from '../routing/route.js';
import { CommandButton } from '../ui/buttons.js';
import { PageHead } from '../ui/page-head.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { BoardAgentsCard } from './agents-card.js';
import { BundlesCard } from './bundles-card.js';
import { BundlingStatus } from './bundling-status.js';
import { ItemColumns } from './item-columns.js';
import { AddItemForm } from './item-forms.js';
import { ItemPanel } from './item-panel.js';
import { BoardNotices } from './notices.js';
import { useBoard, type ListLimits } from './use-board.js';

const INITIAL_LIMITS: ListLimits = { merged: 20, removed: 20, bundles: 20 };

/**
 * One board's page: its notices, its items in columns, its bundles and its agents.
 * `item` in the address opens one item.
 */
export function BoardPage({ boardId }: { boardId: string }): ReactNode {
  const { item: openItemId, added } = useRoute().params;
  const [limits, setLimits] = useState(INITIAL_LIMITS);
  const showMore = (list: keyof ListLimits): void => setLimits({ ...limits, [list]: limits[list] * 2 });
  const query = useBoard(boardId, limits);

  const status = query.data && <BundlingStatus contents={query.data} />;
  return (
    <>
      <PageHead title={boardId} parent={{ name: 'Boards', path: 'boards' }} afterTitle={status}>
        {query.data?.board.nextBundleAt && (
          <CommandButton requires="board.flush" onPress={() => client.boards.flush(boardId)}>
            Bundle now
          </CommandButton>
        )}
      </PageHead>
      <WhenLoaded query={query}>
        {({ board, items, bundles }) => (
          <>
            <BoardNotices board={board} />
            {openItemId && (
              <ItemPanel key={`${openItemId} ${added}`} boardId={boardId} itemId={openItemId} added={added} />
            )}
            <ItemColumns board={board} items={items} limits={limits} onShowMore={showMore} />
            <div className="columns">
              <BundlesCard
                board={board}
                bundles={bundles}
                limit={limits.bundles}
                onShowMore={() => showMore('bundles')}
              />
              <div>
                <BoardAgentsCard board={board} items={items} />
                <AddItemForm boardId={boardId} />
              </div>
            </div>
          </>
        )}
      </WhenLoaded>
    </>
  );
}
