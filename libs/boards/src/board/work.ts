import { branchFor, isError, messageOf, nextItem } from '@wakeline/domain';
import { pause } from '@wakeline/sdk';
import { wordsOf } from '@wakeline/worker';
import type { Clone } from '../git/clone.js';
import { commandLine } from '../git/git.js';
import { Board, HELD, SLOW_REMOTE_MS } from './board.js';
import { agentClash, checkAgentName } from './fitness.js';
import { RemoteNotice } from './remote-notice.js';
import { backoffAfter, ItemRunner, type Outcome, type WorkOptions } from './item-runner.js';
import { AgentWorktree } from './agent-worktree.js';

const IDLE_MS = 1000;
/** The errors that no wait mends. */
const FATAL = ['forbidden', 'unauthenticated', 'not_startable', 'name_clash'];

/** Pops, runs the program, and lands, until the signal aborts. Whatever the program has done is kept before its item is given back. */
export async function work(given: WorkOptions, signal: AbortSignal): Promise<void> {
  const { agent, say, slowRemoteMs = SLOW_REMOTE_MS } = given;
  // Work must not wait for Wakeline only to change a notice. The next exchange with the remote tries again.
  const notice = new RemoteNotice(new Board(given, { retryMs: 0 }), agent, slowRemoteMs);
  const options: WorkOptions = given.dryRun ? given : { ...given, aroundRemote: (exchange) => notice.around(exchange) };
  const home = new Board(options);
  const { clone } = await home.open();
  await clone.fetch();
  checkAgentName(clone, agent);
  if (await clone.git.commitOf(`refs/heads/${agent}`)) throw agentClash('This clone', agent);
  const dir = await AgentWorktree.placeFor(clone, agent);
  if (options.dryRun) return preview(home, clone, dir, options);

  async function takeNext(runner: ItemRunner): Promise<Outcome> {
    try {
      const outcome = await runner.take(signal);
      // An idle agent has no other reason to try the remote, and its notice would outlast the outage.
      if (outcome === 'idle' && notice.mayBeUp) await clone.fetch();
      return outcome;
    } catch (error) {
      if (FATAL.some((reason) => isError(error, reason))) throw error;
      if (isError(error, 'agent_unfit')) return 'idle';
      say(messageOf(error), 'warn');
      return 'failed';
    }
  }

  let runner: ItemRunner | undefined;
  let previous: Outcome | undefined;
  let failures = 0;
  while (!signal.aborted) {
    if (!runner?.hasWorktree) runner = await ItemRunner.begin(clone, dir, options, signal);
    if (signal.aborted) return;
    const outcome = await takeNext(runner);
    if (outcome === 'landed') {
      failures = 0;
    } else if (outcome === 'failed') {
      failures++;
      await pause(backoffAfter(failures, options), signal);
    } else {
      if (previous !== 'idle') say(`${agent} waits for work`);
      await pause(IDLE_MS, signal);
    }
    previous = outcome;
  }
}

async function preview(
  board: Board,
  clone: Clone,
  dir: string,
  { agent, setup, program, dryRun, say }: WorkOptions,
): Promise<void> {
  const tell = (words: readonly string[]): void => dryRun?.(commandLine(words));
  tell(['git', 'worktree', 'add', '--detach', dir, clone.tip]);
  if (setup) tell(wordsOf(setup));
  const [held] = await board.items({ agent, state: HELD });
  const next = held ?? nextItem(await board.items({ state: 'ready' }));
  if (!next) return say('no item is ready, so it would wait');
  const branch = branchFor(agent, next);
  await board.send('pop', { agent });
  tell(['git', '-C', dir, 'switch', '--force-create', branch, next.commit ?? clone.tip]);
  tell(program);
  tell(['git', '-C', dir, 'commit', '--all']);
  tell([
    'git',
    '-C',
    dir,
    'push',
    'origin',
    `HEAD:${clone.archiveRef(next.item, 'COMMIT')}`,
    `HEAD:refs/heads/${branch}`,
  ]);
  await board.send('land', { agent, item: next.item, commit: 'COMMIT' });
}
