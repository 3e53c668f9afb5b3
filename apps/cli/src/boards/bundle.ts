import { Bundler } from '@wakeline/boards';
import { board as kind, counted, WakelineError, type BoardSummary } from '@wakeline/domain';
import { processName } from '@wakeline/sdk';
import { printTable, printTexts, rowOf } from '../api/tables.js';
import { printJson } from '../output.js';
import { stopSignal } from '../signals.js';
import { boardOptions, type BoardFlags } from './options.js';

interface Flags extends BoardFlags {
  check?: string;
  setup?: string;
  watch?: boolean;
  timeoutMs?: number;
  ttlMs: number;
  pollMs: number;
}

export async function bundle(flags: Flags): Promise<void> {
  const { check, setup, timeoutMs, ttlMs, pollMs } = flags;
  // An unset variable in a script must not pass for a check.
  if (check?.trim() === '')
    throw new WakelineError('validation', '--check is empty; to merge unchecked, give `--check true`');
  const options = boardOptions({ ...flags, retryMs: flags.watch ? Infinity : flags.retryMs });
  const { client, board } = options;
  const { forge } = await client.boards.get(board, {}, { retryMs: flags.retryMs });
  const signal = stopSignal();
  const bundler = new Bundler({
    ...options,
    check,
    setup,
    timeoutMs,
    ttlMs,
    pollMs,
    signal,
    worker: processName(),
  });
  // A pull request costs a person's time, so on a forge work waits for the schedule. Here it costs only a check.
  if (flags.watch && !flags.dryRun) return bundler.watch(forge !== 'git');
  const troubles = await bundler.once().catch((error: unknown) => {
    throw signal.aborted ? new WakelineError('timeout', 'It was stopped; run it again to go on') : error;
  });
  if (!flags.dryRun) {
    const summary = await client.boards.get(board);
    if (flags.json) printJson(summary);
    else printSummary(summary);
  }
  if (troubles?.[0])
    throw new WakelineError(
      'conflict',
      troubles.length > 1 ? `${counted(troubles.length, 'thing')} failed` : troubles[0],
    );
}

function printSummary(summary: BoardSummary): void {
  printTable(kind.columns, [rowOf(kind.columns, summary)]);
  if (summary.notices.length === 0) return;
  console.log();
  printTexts(['key', 'message'], summary.notices);
}
