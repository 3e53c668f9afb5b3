import type { Finding } from '../../core/index.js';
import type { BoardNotice, BoardRecord } from './state.js';
import { summarize } from './summary.js';

/** The notices that say that a board is broken. The others are a normal part of its work. */
const TROUBLES: Partial<Record<BoardNotice['kind'], Pick<Finding, 'status' | 'remedy'>>> = {
  permission: { status: 'problem', remedy: 'Grant it; the bundler then goes on by itself' },
  fault: { status: 'problem', remedy: 'Mend the cause; a running bundler or agent then goes on by itself' },
  // A board whose bundler is run now and then has no bundler in between, and nobody gets an error.
  bundler: { status: 'warning', remedy: 'Start a bundler for this board' },
};

export function diagnose(board: BoardRecord, nowMs: number): Finding[] {
  return summarize(board, nowMs).notices.flatMap(({ kind, message }) => {
    const trouble = TROUBLES[kind];
    if (!trouble) return [];
    return { check: `board ${board.id}`, status: trouble.status, detail: message, remedy: trouble.remedy };
  });
}
