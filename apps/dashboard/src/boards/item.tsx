import { useEffect, useRef, useState, type ReactNode } from 'react';
import { boardAt, readAll, WakelineError, type BoardItem } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { here, href, useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { counted } from '../ui/format.js';
import { Ago, Card, Facts, Show } from '../ui/parts.js';
import { Prose } from '../ui/text.js';
import type { Item } from './contents.js';
import { EditItem, useItemDraft } from './item-forms.js';
import { Output, partsOf } from './output.js';
import { releaseItem } from './release.js';

interface Props {
  id: string;
  item: string;
  /** Tells apart the items that have had this id. Without it, the latest is meant. */
  added: string | undefined;
}

/** One item in full, at the page's whole width. */
export function ItemPanel({ id, item, added }: Props): ReactNode {
  const at = useAt();
  const panel = useRef<HTMLDivElement>(null);
  const loaded = useLoad<Item>({ kind: 'board', id }, [], async (fresh) => {
    const { items } = await (at
      ? boardAt(client, id, at)
      : readAll<BoardItem>(client, 'board', 'items', { ...fresh, id, item }));
    const found = items.findLast((one) => one.item === item && (!added || one.added === Number(added)));
    if (!found) throw new WakelineError('not_found', `${id} has no item ${item}`);
    return found;
  });
  useEffect(() => panel.current?.focus(), []);
  return (
    <div ref={panel} className="item-panel" tabIndex={-1}>
      <Show of={loaded}>{(found) => <Details id={id} found={found} />}</Show>
    </div>
  );
}

function Details({ id, found }: { id: string; found: Item }): ReactNode {
  const { item, title, state, body, agent, branch, commit, bundle, unblocker, issue, since } = found;
  const at = useAt();
  const draft = useItemDraft(id, found);
  const [isOpened, setOpened] = useState(draft.edited.length > 0);
  const isClosed = state === 'merged' || state === 'removed';
  const tools = (
    <>
      {!isClosed && !issue && !isOpened && (
        <Action need="board.edit" run={() => Promise.resolve(setOpened(true))}>
          Edit
        </Action>
      )}
      {!isClosed && <ItemActions id={id} {...found} />}
      <a className="button" href={here({ item: undefined, added: undefined })}>
        Hide
      </a>
    </>
  );
  const facts = {
    State: (
      <>
        <Badge state={state} /> <Ago time={since} />
      </>
    ),
    Priority: unblocker && 'It unblocks others',
    Issue: issue && `Its text comes from issue #${item}, so edit it there`,
    Agent: agent,
    Branch: branch && <code>{branch}</code>,
    Commit: commit && <code>{commit.slice(0, 12)}</code>,
    Bundle: bundle,
  };
  return (
    <Card title={`#${item} ${title}`} tools={tools}>
      <Facts of={facts} />
      {isOpened && !at ? (
        <EditItem id={id} found={found} draft={draft} close={() => setOpened(false)} />
      ) : (
        <p className={`pad ${body ? 'text' : 'muted'}`}>
          {at ? 'Its body and failures are shown only in the present.' : body || 'It has no body.'}
        </p>
      )}
      <Attempts id={id} {...found} />
    </Card>
  );
}

function ItemActions({ id, item, state, agent, assignment, bundle }: Item & { id: string }): ReactNode {
  const isWithAgent = state === 'assigned' || state === 'working' || state === 'landed';
  const dissolves = state === 'bundled' ? ` Bundle ${bundle} is then made again without it.` : '';
  return (
    <>
      {state === 'parked' && (
        <Action need="board.unpark" run={() => client.boards.unpark(id, { item })}>
          Unpark
        </Action>
      )}
      {isWithAgent && (
        <Action
          need="board.release"
          confirm={`Take #${item} back from ${agent}, and make it ready again? Commits that were not pushed stay in that agent's clone. With a failure, this counts as one of its attempts.`}
          note="The failure, for its next agent"
          run={(failure) => releaseItem(id, { item, assignment }, { failure })}
        >
          Release
        </Action>
      )}
      <Action
        need="board.remove"
        className="danger"
        confirm={`Take #${item} off the board? Its branches stay.${dissolves}`}
        note="Reason"
        run={(reason) => client.boards.remove(id, { item, reason })}
      >
        Remove
      </Action>
    </>
  );
}

function Attempts({ id, failures = [], failuresLeftOut = 0 }: Item & { id: string }): ReactNode {
  if (failures.length === 0) return null;
  return (
    <ol className="rows attempts" aria-label="Failed attempts">
      {failuresLeftOut > 0 && (
        <li>
          <a href={href('audit', { kind: 'board', id })}>The board's events</a> have{' '}
          {counted(failuresLeftOut, 'earlier attempt')}.
        </li>
      )}
      {failures.map(({ agent, time, reason }, index) => {
        const { headline, output } = partsOf(reason);
        return (
          <li key={index}>
            <small>
              Attempt {failuresLeftOut + index + 1}
              {agent && `, by ${agent}`} · <Ago time={time} />
            </small>
            <p className="bad">
              <Prose>{headline}</Prose>
            </p>
            {output && <Output>{output}</Output>}
          </li>
        );
      })}
    </ol>
  );
}
