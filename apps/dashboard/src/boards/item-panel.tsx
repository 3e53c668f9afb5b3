import { useEffect, useRef, useState, type ReactNode } from 'react';
import { boardAt, formatUsd, readAll, WakelineError, type BoardItem } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { useIsPast, usePastTime } from '../routing/moment.js';
import { hrefTo, hrefWithParams } from '../routing/navigation.js';
import { hrefToAllCalls } from '../spend/calls/filter.js';
import { Badge } from '../ui/badge.js';
import { CommandButton } from '../ui/buttons.js';
import { Card } from '../ui/card.js';
import { formatCommit, formatCount } from '../ui/format.js';
import { PropertyList } from '../ui/property-list.js';
import { Prose } from '../ui/text.js';
import { TimeAgo } from '../ui/time-ago.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { EditItemForm, useItemDraft } from './item-forms.js';
import { ProgramOutput, splitHeadline } from './program-output.js';
import { releaseItem } from './release-item.js';
import type { Item } from './use-board.js';

interface ItemPanelProps {
  boardId: string;
  itemId: string;
  /**
   * The board's revision when the item was added, which tells apart the items that have had this id.
   * Without it, the latest of those items is shown.
   */
  added: string | undefined;
}

interface ItemProps {
  boardId: string;
  item: Item;
}

/** One item of a board in full, above the columns: its properties, its body, its failed attempts and its buttons. */
export function ItemPanel({ boardId, itemId, added }: ItemPanelProps): ReactNode {
  const at = usePastTime();
  const panel = useRef<HTMLDivElement>(null);
  const query = useLiveQuery<Item>({ kind: 'board', id: boardId }, [], async (freshness) => {
    const { items } = at
      ? await boardAt(client, boardId, at)
      : await readAll<BoardItem>(client, 'board', 'items', { ...freshness, id: boardId, item: itemId });
    const isWanted = (item: Item): boolean => item.item === itemId && (!added || item.added === Number(added));
    const item = items.findLast(isWanted);
    if (!item) throw new WakelineError('not_found', `${boardId} has no item ${itemId}`);
    return item;
  });
  // Taking the focus also scrolls the panel into view.
  useEffect(() => panel.current?.focus(), []);

  return (
    <div ref={panel} className="item-panel" tabIndex={-1}>
      <WhenLoaded query={query}>{(item) => <ItemDetails boardId={boardId} item={item} />}</WhenLoaded>
    </div>
  );
}

function ItemDetails({ boardId, item }: ItemProps): ReactNode {
  const isPast = useIsPast();
  const draft = useItemDraft(boardId, item);
  const [isEditing, setEditing] = useState(draft.editedFields.length > 0);
  const startEditing = (): Promise<void> => {
    setEditing(true);
    return Promise.resolve();
  };

  const isOpen = item.state !== 'merged' && item.state !== 'removed';
  const isEditable = isOpen && !item.issue;
  const actions = (
    <>
      {isEditable && !isEditing && (
        <CommandButton requires="board.edit" onPress={startEditing}>
          Edit
        </CommandButton>
      )}
      {isOpen && <ItemButtons boardId={boardId} item={item} />}
      <a className="button" href={hrefWithParams({ item: undefined, added: undefined })}>
        Hide
      </a>
    </>
  );
  const bodyText = isPast ? 'Its body and failures are shown only in the present.' : item.body || 'It has no body.';

  return (
    <Card title={`#${item.item} ${item.title}`} actions={actions}>
      <ItemProperties boardId={boardId} item={item} />
      {isEditing && !isPast ? (
        <EditItemForm boardId={boardId} item={item} draft={draft} onClose={() => setEditing(false)} />
      ) : (
        <p className={`padded ${item.body ? 'text' : 'muted'}`}>{bodyText}</p>
      )}
      <FailedAttempts boardId={boardId} item={item} />
    </Card>
  );
}

function ItemProperties({ boardId, item }: ItemProps): ReactNode {
  const { item: itemId, state, agent, branch, commit, bundle, unblocker, issue, since, costUsd } = item;
  const properties = {
    State: (
      <>
        <Badge state={state} /> <TimeAgo time={since} />
      </>
    ),
    Priority: unblocker && 'It unblocks others',
    Issue: issue && `Its text comes from issue #${itemId}, so edit it there`,
    Agent: agent,
    Branch: branch && <code>{branch}</code>,
    Commit: commit && <code>{formatCommit(commit, 'long')}</code>,
    Bundle: bundle,
    Cost: costUsd !== undefined && <a href={hrefToAllCalls({ board: boardId, item: itemId })}>{formatUsd(costUsd)}</a>,
  };
  return <PropertyList properties={properties} />;
}

function ItemButtons({ boardId, item }: ItemProps): ReactNode {
  const { item: itemId, state, agent, bundle } = item;
  const isReleasable = state === 'assigned' || state === 'working' || state === 'landed';
  const bundleWarning = state === 'bundled' ? ` Bundle ${bundle} is then built again without it.` : '';
  return (
    <>
      {state === 'parked' && (
        <CommandButton requires="board.unpark" onPress={() => client.boards.unpark(boardId, { item: itemId })}>
          Unpark
        </CommandButton>
      )}
      {isReleasable && (
        <CommandButton
          requires="board.release"
          confirmText={`Take #${itemId} back from ${agent}, and make it ready again? Commits that were not pushed stay in that agent's clone. With a failure, this counts as one of its attempts.`}
          noteLabel="The failure, for its next agent"
          onPress={(failure) => releaseItem(boardId, item, { failure })}
        >
          Release
        </CommandButton>
      )}
      <CommandButton
        requires="board.remove"
        className="danger"
        confirmText={`Take #${itemId} off the board? Its branches stay.${bundleWarning}`}
        noteLabel="Reason"
        onPress={(reason) => client.boards.remove(boardId, { item: itemId, reason })}
      >
        Remove
      </CommandButton>
    </>
  );
}

/** An item keeps only its latest failures. The board's events have the earlier failures. */
function FailedAttempts({ boardId, item: { failures = [], failuresLeftOut = 0 } }: ItemProps): ReactNode {
  if (failures.length === 0) return null;
  return (
    <ol className="rows attempts" aria-label="Failed attempts">
      {failuresLeftOut > 0 && (
        <li>
          <a href={hrefTo('audit', { kind: 'board', id: boardId })}>The board's events</a> have{' '}
          {formatCount(failuresLeftOut, 'earlier attempt')}.
        </li>
      )}
      {failures.map(({ agent, time, reason }, index) => {
        const { headline, output } = splitHeadline(reason);
        return (
          <li key={index}>
            <small>
              Attempt {failuresLeftOut + index + 1}
              {agent && `, by ${agent}`} · <TimeAgo time={time} />
            </small>
            <p className="bad">
              <Prose>{headline}</Prose>
            </p>
            {output && <ProgramOutput>{output}</ProgramOutput>}
          </li>
        );
      })}
    </ol>
  );
}
