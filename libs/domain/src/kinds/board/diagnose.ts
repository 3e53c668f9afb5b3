import type { Finding } from '../../core/index.js';
import type { BoardNotice, BoardRecord } from './state.js';
import { summarize } from './summary.js';

/** The kinds of notice that mean that a board is broken. The other kinds are a normal part of a board's work. */
const FINDING_BY_NOTICE_KIND: Partial<Record<BoardNotice['kind'], Pick<Finding, 'status' | 'remedy'>>> = {
  permission: { status: 'problem', remedy: 'Grant the permission; the bundler then continues by itself' },
  fault: { status: 'problem', remedy: 'Fix the cause; a running bundler or agent then continues by itself' },
  // This is only a warning, because a bundler may be run now and then. Nobody gets an error between its runs.
  bundler: { status: 'warning', remedy: 'Start a bundler for this board' },
};

/** What `wakeline doctor` reports about a board: one finding for each notice that means that the board is broken. */
export function diagnose(board: BoardRecord, nowMs: number): Finding[] {
  const { notices } = summarize(board, nowMs);
  return notices.flatMap(({ kind, message }) => {
    const finding = FINDING_BY_NOTICE_KIND[kind];
    if (!finding) return [];
    return { check: `board ${board.id}`, status: finding.status, detail: message, remedy: finding.remedy };
  });
}
