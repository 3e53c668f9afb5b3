import type { BoardBundle, BoardSummary } from '@wakeline/domain';
import type { Forge, Proposal } from '../forges/forge.js';
import type { Clone } from '../git/clone.js';
import type { Board } from './board.js';
import type { Checker } from './checker.js';

/** What the parts of one of a bundler's rounds share. Each part looks at what is, and does what is left to do. */
export interface Round {
  board: Board;
  summary: BoardSummary;
  clone: Clone;
  forge: Forge;
  checker: Checker;
  say: Board['options']['say'];
  /** One piece's failure keeps no other from its turn. It says whether the work went through. */
  each: (what: string, work: () => Promise<unknown>) => Promise<boolean>;
  /** Whether an unblocker waits, and so a running check must stop. It is missing while unblockers have their turn. */
  isPreempted?: (() => Promise<boolean>) | undefined;
}

export function proposalOf({ clone }: Pick<Round, 'clone'>, { origin, branch, head, pull }: BoardBundle): Proposal {
  return { key: origin.id, branch, base: clone.base, head, pull: pull ?? undefined };
}

/** Users' text in Markdown, where it can't mention a person, close an issue, or be markup. */
export function literal(text: string): string {
  return `\` ${text
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .replaceAll('`', "'")
    .replace(/#(?=\d)/g, '# ')} \``;
}
