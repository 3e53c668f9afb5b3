import { itemBranchOf, isError, messageOf, findNextReadyItem } from '@wakeline/domain';
import { sleep } from '@wakeline/sdk';
import { argvOf } from '@wakeline/worker';
import type { Clone } from '../../git/clone.js';
import { formatCommandLine } from '../../git/command-line.js';
import { BoardClient } from '../../shared/board-client.js';
import { DEFAULT_SLOW_REMOTE_MS } from '../../shared/board-options.js';
import { agentNameClashError, checkAgentName } from '../../shared/name-clashes.js';
import { AgentWorktree } from '../worktree/agent-worktree.js';
import { ItemRunner, type ItemResult } from './item-runner.js';
import { RemoteNotice } from './remote-notice.js';
import { backoffMsAfter, type WorkOptions } from './work-options.js';

const IDLE_POLL_MS = 1000;
/** The codes and reasons of errors that waiting can't fix. They end the loop. */
const FATAL_ERRORS = ['forbidden', 'unauthenticated', 'not_startable', 'name_clash'];

/**
 * `wakeline work`: pops an item, runs a coding program on it, and lands the result, again and again until the signal
 * aborts. If an attempt fails, whatever the program has done is kept before the item is given back.
 */
export async function workOnBoard(givenOptions: WorkOptions, signal: AbortSignal): Promise<void> {
  const { agent, dryRun, slowRemoteMs = DEFAULT_SLOW_REMOTE_MS } = givenOptions;
  // Work must not wait for Wakeline only to change a notice. The next call to the remote tries again.
  const notice = new RemoteNotice(new BoardClient(givenOptions, { retryMs: 0 }), agent, slowRemoteMs);
  const options: WorkOptions = dryRun
    ? givenOptions
    : { ...givenOptions, wrapRemoteCall: (call) => notice.watchCall(call) };

  const board = new BoardClient(options);
  const { clone } = await board.openClone();
  await clone.fetch();
  checkAgentName(clone, agent);
  // Git can't have both a branch `<agent>` and the branches `<agent>/<item>`.
  if (await clone.git.commitOf(`refs/heads/${agent}`)) throw agentNameClashError('This clone', agent);
  const worktreeDir = await AgentWorktree.folderOf(clone, agent);
  if (dryRun) return previewWork(board, clone, worktreeDir, options);

  let runner: ItemRunner | undefined;
  let previousResult: ItemResult | undefined;
  let failuresInARow = 0;
  while (!signal.aborted) {
    if (!runner?.hasWorktree) runner = await ItemRunner.open(clone, worktreeDir, options, signal);
    if (signal.aborted) return;

    let result: ItemResult;
    try {
      result = await runner.runNextItem(signal);
      // An idle agent has no other reason to try the remote, and its notice would outlast the outage.
      if (result === 'idle' && notice.mayBeShown) await clone.fetch();
    } catch (error) {
      result = handleError(board, error);
    }

    if (result === 'landed') {
      failuresInARow = 0;
    } else if (result === 'failed') {
      failuresInARow++;
      await sleep(backoffMsAfter(failuresInARow, options), signal);
    } else {
      if (previousResult !== 'idle') board.report(`${agent} waits for work`);
      await sleep(IDLE_POLL_MS, signal);
    }
    previousResult = result;
  }
}

/** Rethrows a fatal error. For any other error, returns the result that the loop continues with. */
function handleError(board: BoardClient, error: unknown): ItemResult {
  if (FATAL_ERRORS.some((reason) => isError(error, reason))) throw error;
  // The board gives no work to a registered agent that is paused or failed.
  if (isError(error, 'agent_unfit')) return 'idle';
  board.warn(messageOf(error));
  return 'failed';
}

/** For a dry run: reports the operations of one attempt at the next item, and does none of them. */
async function previewWork(board: BoardClient, clone: Clone, worktreeDir: string, options: WorkOptions): Promise<void> {
  const { agent, setup, program, dryRun } = options;
  // `dryRun` is the function that prints an operation. In a dry run, `board.send` also only prints.
  const printCommand = (words: readonly string[]): void => dryRun?.(formatCommandLine(words));
  const gitInWorktree = ['git', '-C', worktreeDir];

  printCommand(['git', 'worktree', 'add', '--detach', worktreeDir, clone.baseTip]);
  if (setup) printCommand(argvOf(setup));

  const held = await board.findHeldItem({ agent });
  const next = held ?? findNextReadyItem(await board.listItems({ state: 'ready' }));
  if (!next) return board.report('no item is ready, so it would wait');

  const branch = itemBranchOf(agent, next);
  const archiveRef = clone.archiveRefOf(next.item, 'COMMIT');
  await board.send('pop', { agent });
  printCommand([...gitInWorktree, 'switch', '--force-create', branch, next.commit ?? clone.baseTip]);
  printCommand(program);
  printCommand([...gitInWorktree, 'commit', '--all']);
  printCommand([...gitInWorktree, 'push', 'origin', `HEAD:${archiveRef}`, `HEAD:refs/heads/${branch}`]);
  await board.send('land', { agent, item: next.item, commit: 'COMMIT' });
}
