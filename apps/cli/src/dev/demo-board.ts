import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Bundler } from '@wakeline/boards';
import { isError } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';
import { Client } from '@wakeline/sdk';
import { superviseWork } from '../boards/work.js';

const BOARD = 'demo';
const TITLES = [
  'Paint the hull',
  'Mend the sail',
  'Drill a hole in the hull',
  'Polish the bell',
  'Coil the ropes',
  'Chart the bay',
];

/** It stands in for a coding program. The hole fails the check, and is plugged when its item comes back. */
const PROGRAM = `const fs = require('fs'), prompt = fs.readFileSync(0, 'utf8');
const leak = prompt.includes('hole') && !prompt.includes('came back');
setTimeout(() => fs.writeFileSync(process.env.WAKELINE_ITEM + '.txt', leak ? 'leak' : 'sound'), 3000)`;
const CHECK = `const fs = require('fs');
for (const name of fs.readdirSync('.')) if (name.endsWith('.txt') && fs.readFileSync(name, 'utf8') === 'leak') { console.log(name, 'leaks'); process.exit(1) }`;

/** A scratch repository in the data folder, with two agents and a bundler. Without git there is none. */
export async function runDemoBoard(url: string, data: string, signal: AbortSignal): Promise<void> {
  const dir = join(data, 'demo-board', 'clone');
  // Neither the user's own settings nor a repository around the data folder may reach it.
  const own = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'));
  const env = { ...Object.fromEntries(own), GIT_CONFIG_GLOBAL: '/dev/null', GIT_CEILING_DIRECTORIES: data };
  const git = (...args: string[]): Promise<string> =>
    outputOf(['git', '-c', 'user.name=demo', '-c', 'user.email=demo@wakeline.invalid', ...args], { cwd: dir, env });
  if (!existsSync(join(dir, '.git', 'refs', 'remotes', 'origin'))) {
    mkdirSync(dir, { recursive: true });
    try {
      await git('init', '--initial-branch=main');
    } catch {
      return;
    }
    await git('init', '--bare', '--initial-branch=main', '../origin.git');
    await git('config', 'remote.origin.url', join(dir, '../origin.git'));
    await git('config', 'remote.origin.fetch', '+refs/heads/*:refs/remotes/origin/*');
    await git('commit', '--allow-empty', '--message=Launch');
    await git('push', 'origin', 'main');
  }
  const client = new Client({ url });
  const { event } = await client.boards.create(BOARD, { bundleEveryMs: 15_000 }).catch((error: unknown) => {
    if (isError(error, 'exists')) return { event: null };
    throw error;
  });
  for (const [at, title] of event ? TITLES.entries() : [])
    await client.boards.add(BOARD, { item: String(at + 1), title });
  const options = { client, board: BOARD, dir, env, say: () => undefined };
  const program = [process.execPath, '-e', PROGRAM];
  await Promise.all([
    new Bundler({ ...options, check: [process.execPath, '-e', CHECK], signal, worker: 'demo' }).watch(true),
    ...['deckhand-1', 'deckhand-2'].map((agent) =>
      superviseWork({ ...options, agent, program, backoffMs: 5000 }, { url, ttlMs: 10_000, quiet: true }, signal),
    ),
  ]);
}
