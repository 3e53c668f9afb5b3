import type { ReactNode } from 'react';
import type { BoardSummary } from 'wakeline/browser';
import { useEntityList, type PartialList } from '../api/use-entity-list.js';
import { hrefTo } from '../routing/navigation.js';
import { EmptyState } from '../ui/empty-state.js';
import { capitalize, formatNumber } from '../ui/format.js';
import { PageHead } from '../ui/page-head.js';
import { ShowMoreEntities } from '../ui/paging.js';
import { Table } from '../ui/table.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { bundlingProblemOf } from './bundling-status.js';

const COUNTED_STATES = ['ready', 'assigned', 'working', 'landed', 'bundled', 'merged', 'parked'] as const;

/** A table of all boards, with each board's number of items in each state. */
export function BoardListPage(): ReactNode {
  const query = useEntityList<BoardSummary>('board');
  return (
    <>
      <PageHead title="Boards" />
      <div className="card">
        <WhenLoaded query={query}>{(list) => <BoardTable list={list} />}</WhenLoaded>
      </div>
    </>
  );
}

function BoardTable({ list: { items: boards, hasMore } }: { list: PartialList<BoardSummary> }): ReactNode {
  if (boards.length === 0) {
    return (
      <EmptyState cliCommand="wakeline board create app">
        There are no boards yet. In a git clone, create one:
      </EmptyState>
    );
  }
  return (
    <>
      <Table label="Boards" columns={['Board', ...COUNTED_STATES.map(capitalize)]}>
        {boards.map((board) => (
          <BoardRow key={board.id} board={board} />
        ))}
      </Table>
      {hasMore && <ShowMoreEntities />}
    </>
  );
}

function BoardRow({ board }: { board: BoardSummary }): ReactNode {
  const problem = bundlingProblemOf(board);
  return (
    <tr>
      <td className="wide">
        <a href={hrefTo(`boards/${board.id}`)}>{board.id}</a>
        <small className="clamp">{board.repository ?? 'plain git'}</small>
        {problem && <small className="clamp bad">{problem}</small>}
      </td>
      {COUNTED_STATES.map((state) => (
        <td key={state} className="numeric">
          {formatNumber(board[state])}
        </td>
      ))}
    </tr>
  );
}
