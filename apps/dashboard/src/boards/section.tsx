import type { ReactNode } from 'react';
import { useRoute } from '../routing/route.js';
import { BoardListPage } from './list-page.js';
import { BoardPage } from './page.js';

/** Chooses the page for an address under `#/boards`. */
export function BoardsSection(): ReactNode {
  const { id } = useRoute();
  return id ? <BoardPage key={id} boardId={id} /> : <BoardListPage />;
}
