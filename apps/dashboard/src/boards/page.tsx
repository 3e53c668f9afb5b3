import type { ReactNode } from 'react';
import type { BoardSummary } from 'wakeline/browser';
import { useList } from '../live/list.js';
import { href, useNowMs, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Action, Field, Form } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { capital, duration, number } from '../ui/format.js';
import { Callout, Card, Empty, Head, More, Show, Table } from '../ui/parts.js';
import { Bundles } from './bundles.js';
import { Columns } from './columns.js';
import { useBoard, type Board } from './contents.js';

const COUNTED = ['ready', 'assigned', 'working', 'landed', 'bundled', 'merged', 'parked'] as const;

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

function NextBundle({ board: { nextBundleAt, bundler } }: { board: BoardSummary }): ReactNode {
  const leftMs = Date.parse(nextBundleAt ?? '') - useNowMs();
  const due = bundler ? 'Bundling now' : 'The next bundle is due, and waits for a bundler';
  const text = leftMs > 0 ? `Next bundle in ${duration(Math.ceil(leftMs / 1000) * 1000)}` : due;
  return <span className="muted">{nextBundleAt ? text : 'Nothing waits to be bundled'}</span>;
}

function BoardPage({ id }: { id: string }): ReactNode {
  const loaded = useBoard(id);
  const board = loaded.data?.board;
  return (
    <>
      <Head title={id} parent={['Boards', 'boards']} beside={board && <NextBundle board={board} />}>
        {board?.nextBundleAt && <Action run={() => client.boards.flush(id)}>Bundle now</Action>}
      </Head>
      <Show of={loaded}>
        {(contents) => (
          <>
            {contents.board.notices.map(({ key, kind, message }) => (
              <Callout key={key} tone="ask">
                <p>{message}</p>
                {kind !== 'waiting' && (
                  <div className="actions">
                    <Action run={() => client.boards.dismiss(id, { key })}>Dismiss</Action>
                  </div>
                )}
              </Callout>
            ))}
            <Columns {...contents} />
            <div className="columns">
              <Bundles {...contents} />
              <div>
                <Capacity {...contents} />
                {contents.board.forge === 'git' && <AddItem id={id} />}
              </div>
            </div>
          </>
        )}
      </Show>
    </>
  );
}

function Capacity({ board: { id }, items }: Board): ReactNode {
  const agents = [...new Set(items.flatMap(({ agent }) => agent ?? []))].sort();
  const held = new Map(
    items.filter(({ state }) => state === 'assigned' || state === 'working').map((one) => [one.agent, one]),
  );
  return (
    <Card title="Agents" tools={<span className="muted">{`${held.size} of ${agents.length} busy`}</span>}>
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
                  <Badge state={one ? '1 of 1' : 'idle'} tone={one ? 'live' : 'none'} />
                </td>
                <td className="wide">{one && `#${one.item} ${one.title}`}</td>
                <td>
                  {one && (
                    <Action
                      confirm={`Free ${agent}, and make #${one.item} ready again? Commits that it has not pushed stay in its clone.`}
                      run={() => client.boards.release(id, { agent, item: one.item })}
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

function AddItem({ id }: { id: string }): ReactNode {
  return (
    <Form
      label="Add an item"
      className="card form"
      submit={(field, data) =>
        client.boards.add(id, {
          item: field('item'),
          title: field('title'),
          body: field('body'),
          unblocker: data.has('unblocker'),
        })
      }
    >
      <h2>Add an item</h2>
      <div className="fields">
        <Field label="Item id" name="item" required />
        <Field label="Title" name="title" required />
      </div>
      <Field label="Body">
        <textarea name="body" rows={2} />
      </Field>
      <Field label="It unblocks others" name="unblocker" type="checkbox" />
      <button className="primary">Add</button>
    </Form>
  );
}
