import { branchFor, isError, messageOf, nextItem } from '@wakeline/domain';
import { pause } from '@wakeline/sdk';
import type { Clone } from '../git/clone.js';
import { wordsOf } from '../command.js';
import { commandLine } from '../git/git.js';
import { Board, HELD } from './board.js';
import { agentClash, checkAgentName } from './fitness.js';
import { backoffAfter, Shift, type WorkOptions } from './shift.js';
import { Workshop } from './workshop.js';

const IDLE_MS = 1000;
/** No wait mends these. */
const FATAL = ['forbidden', 'unauthenticated', 'not_startable', 'name_clash'];

/** Pops, runs the program, and lands, until the signal aborts. Whatever the program has done is kept before its item is given back. */
export async function work(options: WorkOptions, signal: AbortSignal): Promise<void> {
  const { agent, say } = options;
  const home = new Board(options);
  const { clone } = await home.open();
  await clone.fetch();
  checkAgentName(clone, agent);
  if (await clone.git.commitOf(`refs/heads/${agent}`)) throw agentClash('This clone', agent);
  const dir = await Workshop.placeFor(clone, agent);
  if (options.dryRun) return preview(home, clone, dir, options);
  let shift: Shift | undefined;
  for (let [failures, idle] = [0, false]; !signal.aborted;) {
    if (!shift?.hasWorkshop) shift = await Shift.begin(clone, dir, options, signal);
    if (signal.aborted) return;
    const outcome = await shift.take(signal).catch((error: unknown) => {
      if (FATAL.some((reason) => isError(error, reason))) throw error;
      if (isError(error, 'agent_unfit')) return 'idle';
      say(messageOf(error), 'warn');
      return 'failed';
    });
    if (outcome === 'idle' && !idle) say(`${agent} waits for work`);
    [failures, idle] = [outcome === 'failed' ? failures + 1 : outcome === 'landed' ? 0 : failures, outcome === 'idle'];
    if (outcome !== 'landed') await pause(idle ? IDLE_MS : backoffAfter(failures, options), signal);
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
