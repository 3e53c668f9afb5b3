import type { BoardBundle, BoardItem, BoardSummary } from '@wakeline/domain';
import type { Forge, Proposal } from '../forges/forge.js';
import type { Clone } from '../git/clone.js';
import type { BoardClient } from '../shared/board-client.js';
import type { Reporter } from '../shared/board-options.js';
import type { Checker } from './checker.js';

/**
 * What the steps of one round of the bundler share. The bundler keeps no state of its own: each step compares the board
 * with the remote and the forge, and does what is left to do. So a round can be interrupted at any point.
 */
export interface Round {
  board: BoardClient;
  /** The board as it was when the round began. */
  summary: BoardSummary;
  clone: Clone;
  forge: Forge;
  checker: Checker;
  /** Prints a message, unless this round or the previous one has had the same message. */
  report: Reporter;
  /** Runs a step, and records its failure so that the other steps still run. Returns whether the step succeeded. */
  tryStep: (stepName: string, step: () => unknown) => Promise<boolean>;
  /** Whether an unblocker has landed, so that a running check must stop. It is missing while unblockers are handled. */
  isUnblockerWaiting?: (() => Promise<boolean>) | undefined;
}

/** An item whose work has landed, and so has a commit. */
export type LandedItem = BoardItem & { commit: string };

/** Describes a bundle to the forge. The key is the id of the event that created the bundle. */
export function proposalOf({ clone }: Pick<Round, 'clone'>, { origin, branch, head, pull }: BoardBundle): Proposal {
  return { key: origin.id, branch, base: clone.baseBranch, head, pull: pull ?? undefined };
}
