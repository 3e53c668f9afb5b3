import { Bundler } from '@wakeline/boards';
import { board as boardKind, counted, WakelineError, type BoardSummary } from '@wakeline/domain';
import { processName } from '@wakeline/sdk';
import { printNestedList, printRecords } from '../api/tables.js';
import { printJson } from '../output.js';
import { listenForStop } from '../signals.js';
import { boardOptionsOf, type BoardFlags } from './options.js';

interface BundleFlags extends BoardFlags {
  check?: string;
  setup?: string;
  watch?: boolean;
  timeoutMs?: number;
  ttlMs: number;
  pollMs: number;
}

/**
 * `wakeline bundle`: gathers a board's landed items into bundles, and checks and merges those, from the git clone
 * around the working directory. It runs one round, or with `--watch`, rounds until a signal stops it.
 */
export async function runBundler(flags: BundleFlags): Promise<void> {
  const { check, setup, timeoutMs, ttlMs, pollMs } = flags;
  // An unset variable in a script must not count as a check that passes.
  if (check?.trim() === '') {
    throw new WakelineError('validation', '--check is empty; to merge unchecked, give `--check true`');
  }

  const options = boardOptionsOf({ ...flags, retryMs: flags.watch ? Infinity : flags.retryMs });
  const { client, board } = options;
  const { forge } = await client.boards.get(board, {}, { retryMs: flags.retryMs });
  const signal = listenForStop();
  const bundler = new Bundler({ ...options, check, setup, timeoutMs, ttlMs, pollMs, signal, worker: processName() });

  if (flags.watch && !flags.dryRun) {
    // On a forge a bundle is a pull request, which costs a person's time, so work waits for the board's schedule.
    // On plain git a bundle costs only a check, so work is bundled as soon as it lands.
    const isScheduled = forge !== 'git';
    return bundler.watch(isScheduled);
  }

  const problems = await bundler.once().catch((error: unknown) => {
    throw signal.aborted ? new WakelineError('timeout', 'Bundling was stopped; run it again to continue') : error;
  });
  if (!flags.dryRun) {
    const summary = await client.boards.get(board);
    if (flags.json) printJson(summary);
    else printBoard(summary);
  }
  if (problems?.[0]) {
    const message = problems.length > 1 ? `${counted(problems.length, 'thing')} failed` : problems[0];
    throw new WakelineError('conflict', message);
  }
}

function printBoard(summary: BoardSummary): void {
  printRecords(boardKind.columns, [summary]);
  printNestedList(['key', 'message'], summary.notices);
}
