import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Bundler, type BoardOptions } from '@wakeline/boards';
import { ignoreError } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';
import { Client } from '@wakeline/sdk';
import { runWorkAgent } from '../boards/work.js';

const BOARD_ID = 'demo';
const AGENT_IDS = ['deckhand-1', 'deckhand-2'];
const ITEM_TITLES = [
  'Paint the hull',
  'Mend the sail',
  'Drill a hole in the hull',
  'Polish the bell',
  'Coil the ropes',
  'Chart the bay',
];

/**
 * A stand-in for a coding program, which writes one file for its item. For the item about a hole it writes "leak",
 * which fails the check. When that item comes back for a second attempt, the program fixes the file.
 */
const CODING_SCRIPT = `const fs = require('fs'), prompt = fs.readFileSync(0, 'utf8');
const leak = prompt.includes('hole') && !prompt.includes('came back');
setTimeout(() => fs.writeFileSync(process.env.WAKELINE_ITEM + '.txt', leak ? 'leak' : 'sound'), 3000)`;

/** A stand-in for a test suite, which fails if any file says "leak". */
const CHECK_SCRIPT = `const fs = require('fs');
for (const name of fs.readdirSync('.')) if (name.endsWith('.txt') && fs.readFileSync(name, 'utf8') === 'leak') { console.log(name, 'leaks'); process.exit(1) }`;

/**
 * Runs the board of `wakeline dev --demo` until the signal aborts: a queue of work on a scratch git repository in the
 * data folder, with two coding agents, and a bundler that checks and merges their work. Without git it does nothing.
 */
export async function runDemoBoard(url: string, dataDir: string, signal: AbortSignal): Promise<void> {
  const cloneDir = join(dataDir, 'demo-board', 'clone');
  const env = isolatedGitEnvironment(dataDir);
  const hasRepository = await ensureRepository(cloneDir, env);
  if (!hasRepository) return;

  const client = new Client({ url });
  await ensureBoard(client);

  const options: BoardOptions = { client, board: BOARD_ID, dir: cloneDir, env, report: () => undefined };
  const check = [process.execPath, '-e', CHECK_SCRIPT];
  const isScheduled = true;
  const bundling = new Bundler({ ...options, check, signal, worker: 'demo' }).watch(isScheduled);

  const program = [process.execPath, '-e', CODING_SCRIPT];
  const agents = AGENT_IDS.map((agent) =>
    runWorkAgent({ ...options, agent, program, backoffMs: 5000 }, { url, ttlMs: 10_000, isQuiet: true }, signal),
  );
  await Promise.all([bundling, ...agents]);
}

/** Keeps the user's own git settings, and any repository around the data folder, away from the scratch repository. */
function isolatedGitEnvironment(dataDir: string): NodeJS.ProcessEnv {
  const withoutGit = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'));
  return { ...Object.fromEntries(withoutGit), GIT_CONFIG_GLOBAL: '/dev/null', GIT_CEILING_DIRECTORIES: dataDir };
}

/** Creates the clone and its `origin`, unless an earlier demo has. Returns false if git can't be run. */
async function ensureRepository(cloneDir: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  if (existsSync(join(cloneDir, '.git', 'refs', 'remotes', 'origin'))) return true;

  const identity = ['-c', 'user.name=demo', '-c', 'user.email=demo@wakeline.invalid'];
  const git = (...args: string[]): Promise<string> => outputOf(['git', ...identity, ...args], { cwd: cloneDir, env });
  mkdirSync(cloneDir, { recursive: true });
  try {
    await git('init', '--initial-branch=main');
  } catch {
    return false;
  }

  await git('init', '--bare', '--initial-branch=main', '../origin.git');
  await git('config', 'remote.origin.url', join(cloneDir, '../origin.git'));
  await git('config', 'remote.origin.fetch', '+refs/heads/*:refs/remotes/origin/*');
  await git('commit', '--allow-empty', '--message=Launch');
  await git('push', 'origin', 'main');
  return true;
}

/** Creates the board and its items, unless an earlier demo has. */
async function ensureBoard(client: Client): Promise<void> {
  const reply = await client.boards.create(BOARD_ID, { bundleEveryMs: 15_000 }).catch(ignoreError('exists'));
  // A reply has no event if the command changed nothing.
  const isNew = Boolean(reply?.event);
  if (!isNew) return;

  for (const [index, title] of ITEM_TITLES.entries()) {
    await client.boards.add(BOARD_ID, { item: String(index + 1), title });
  }
}
