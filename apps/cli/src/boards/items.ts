import { Board, forceFree, land, pop, promptFor } from '@wakeline/boards';
import { WakelineError } from '@wakeline/domain';
import { printableLines, printJson } from '../output.js';
import { boardOptions, type BoardFlags } from './options.js';

type Flags = BoardFlags & { agent: string };

export async function popItem(flags: Flags & { item?: string }): Promise<void> {
  const board = new Board({ ...boardOptions(flags), attended: true });
  const taken = await pop(board, flags.agent, flags.item);
  if (!taken) throw new WakelineError('not_found', `No item of ${board.id} is ready`, { reason: 'no_work' });
  if (flags.dryRun) return;
  if (flags.json) return printJson(taken);
  process.stdout.write(printableLines(promptFor(taken)));
  board.options.say(
    `you are on ${taken.branch}; commit your work, and run \`wakeline land --board ${board.id} --agent ${flags.agent}\``,
  );
}

export async function landItem(flags: Flags & { forceFree?: boolean }): Promise<void> {
  const { agent } = flags;
  const board = new Board({ ...boardOptions(flags), attended: true });
  const item = await (flags.forceFree ? forceFree(board, agent) : land(board, agent));
  if (flags.dryRun) return;
  // The next command won't know this one's position, and must see what it did.
  const summary = await board.summary().catch(() => undefined);
  if (flags.json) return printJson(item ?? { item: null });
  if (!item) return console.log(`${agent} held nothing`);
  const at = item.commit ? `, at ${item.commit.slice(0, 12)}` : '';
  console.log(`${item.item} is ${item.state}${at}, and ${agent} is free`);
  if (item.state === 'landed' && summary?.bundler === null)
    board.options.say(
      `no bundler has this board; run \`wakeline bundle --board ${board.id}${summary.forge === 'git' ? ' --check COMMAND' : ''}\``,
    );
}
