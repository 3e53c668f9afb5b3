import { useState, type ReactNode } from 'react';
import type { BoardSummary } from 'wakeline/browser';
import { useList } from '../live/list.js';
import { href, useNowMs, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { capital, duration, number } from '../ui/format.js';
import { Card, Empty, Head, More, Show, Table } from '../ui/parts.js';
import { Bundles } from './bundles.js';
import { Columns } from './columns.js';
import { useBoard, useNotices, type Board, type Shown } from './contents.js';
import { AddItem } from './item-forms.js';
import { ItemPanel } from './item.js';
import { BoardNotices } from './notices.js';
import { releaseItem } from './release.js';

const COUNTED = ['ready', 'assigned', 'working', 'landed', 'bundled', 'merged', 'parked'] as const;
const FIRST_SHOWN: Shown = { merged: 20, removed: 20, bundles: 20 };

export function BoardsPage(): ReactNode {
  const { id } = useRoute();
  return id ? <BoardPage key={id} id={id} /> : <Boards />;
}

function Boards(): ReactNode {
  const boards = useList<BoardSummary>('board');
  return (
    <>
      <Head title="Boards" />
      <div className="card">
        <Show of={boards}>
          {({ items, more }) =>
            items.length === 0 ? (
              <Empty command="wakeline board create app">There are no boards yet. In a git clone, make one:</Empty>
            ) : (
              <>
                <Table label="Boards" columns={['Board', ...COUNTED.map(capital)]}>
                  {items.map((board) => (
                    <tr key={board.id}>
                      <td className="wide">
                        <a href={href(`boards/${board.id}`)}>{board.id}</a>
                        <small className="clamp">{board.repository ?? 'plain git'}</small>
                        {hindranceOf(board) && <small className="clamp bad">{hindranceOf(board)}</small>}
                      </td>
                      {COUNTED.map((state) => (
                        <td key={state} className="figure">
                          {number(board[state])}
                        </td>
                      ))}
                    </tr>
                  ))}
                </Table>
                <More when={more} />
              </>
            )
          }
        </Show>
      </div>
    </>
  );
}

/** What keeps the board from bundling, if anything does. The notices have the details. */
function hindranceOf({ bundler, notices }: BoardSummary): string | undefined {
  if (notices.some(({ key }) => key === 'remote')) return 'The bundler cannot reach the remote';
  if (notices.some(({ key }) => key === 'remote-slow')) return 'The bundler waits for the remote';
  if (!bundler && notices.some(({ kind }) => kind === 'bundler')) return 'The board waits for a bundler';
  if (notices.some(({ kind }) => kind === 'fault' || kind === 'permission')) return 'Bundling has failed';
  return undefined;
}

/** The halves of a split bundle go one after another, so a landed half waits while the other is open. */
function onlyHalvesWait({ items, bundles }: Board): boolean {
  const rootOf = ({ group }: { group: string | null }): string | undefined => group?.split(':')[0];
  const openRoots = bundles.filter(({ state }) => state === 'open').map(rootOf);
  const landed = items.filter(({ state }) => state === 'landed');
  return landed.length > 0 && landed.every((item) => item.group && openRoots.includes(rootOf(item)));
}

function NextBundle(contents: Board): ReactNode {
  const { board } = contents;
  const { nextBundleAt, bundler } = board;
  const leftMs = Date.parse(nextBundleAt ?? '') - useNowMs();
  const hindrance = hindranceOf(board);
  if (hindrance) return <p className="bad">{hindrance}</p>;
  if (onlyHalvesWait(contents))
    return <span className="muted">The rest of a split bundle waits for its open half</span>;
  const due = bundler ? 'Bundling now' : 'The next bundle is due, and waits for a bundler';
  const text = leftMs > 0 ? `Next bundle in ${duration(Math.ceil(leftMs / 1000) * 1000)}` : due;
  return <span className="muted">{nextBundleAt ? text : 'Nothing waits to be bundled'}</span>;
}

function BoardPage({ id }: { id: string }): ReactNode {
  const { item, added } = useRoute().params;
  const [shown, setShown] = useState(FIRST_SHOWN);
  const showMore = (list: keyof Shown): void => setShown({ ...shown, [list]: shown[list] * 2 });
  const loaded = useBoard(id, shown);
  const notices = useNotices(id);
  const board = loaded.data && { ...loaded.data.board, ...(notices && { notices }) };
  return (
    <>
      <Head
        title={id}
        parent={['Boards', 'boards']}
        beside={loaded.data && board && <NextBundle {...loaded.data} board={board} />}
      >
        {board?.nextBundleAt && (
          <Action need="board.flush" run={() => client.boards.flush(id)}>
            Bundle now
          </Action>
        )}
      </Head>
      <Show of={loaded}>
        {(contents) => (
          <>
            {board && <BoardNotices {...board} />}
            {item && <ItemPanel key={`${item} ${added}`} id={id} item={item} added={added} />}
            <Columns {...contents} shown={shown} showMore={showMore} />
            <div className="columns">
              <Bundles {...contents} shown={shown.bundles} showMore={() => showMore('bundles')} />
              <div>
                <Capacity {...contents} board={board ?? contents.board} />
                <AddItem id={id} />
              </div>
            </div>
          </>
        )}
      </Show>
    </>
  );
}

function Capacity({ board: { id, notices }, items }: Board): ReactNode {
  const agents = [...new Set(items.flatMap(({ agent }) => agent ?? []))].sort();
  const held = new Map(
    items.filter(({ state }) => state === 'assigned' || state === 'working').map((one) => [one.agent, one]),
  );
  const stranded = new Set(notices.flatMap(({ kind, item }) => (kind === 'agent' && item) || []));
  const busy = [...held.values()].filter(({ item }) => !stranded.has(item)).length;
  const summary = `${busy} of ${agents.length} busy${busy < held.size ? `, ${held.size - busy} down` : ''}`;
  return (
    <Card title="Agents" tools={<span className="muted">{summary}</span>}>
      {agents.length === 0 ? (
        <Empty command={`wakeline work --board ${id} --agent ann -- PROGRAM`}>No agent has taken work lately.</Empty>
      ) : (
        <Table label="Capacity" columns={['Agent', 'Holds', 'Item', '']}>
          {agents.map((agent) => {
            const one = held.get(agent);
            return (
              <tr key={agent}>
                <td>{agent}</td>
                <td>
                  {one && stranded.has(one.item) ? (
                    <Badge state="down" tone="bad" />
                  ) : (
                    <Badge state={one ? '1 of 1' : 'idle'} tone={one ? 'live' : 'none'} />
                  )}
                </td>
                <td className="wide">{one && `#${one.item} ${one.title}`}</td>
                <td>
                  {one && (
                    <Action
                      need="board.release"
                      confirm={`Free ${agent}, and make #${one.item} ready again? Commits that it has not pushed stay in its clone.`}
                      run={() => releaseItem(id, one, { agent })}
                    >
                      Free
                    </Action>
                  )}
                </td>
              </tr>
            );
          })}
        </Table>
      )}
    </Card>
  );
}
