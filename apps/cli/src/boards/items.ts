// The commands with which a person, or an agent's own script, works on a board's items one at a time.
// They set `isAttended`, which lets git ask for a password and run the user's own hooks.
import { BoardClient, forceFree, land, pop, promptFor } from '@wakeline/boards';
import { WakelineError } from '@wakeline/domain';
import { printJson, sanitizeText } from '../output.js';
import { boardOptionsOf, type BoardFlags } from './options.js';

const SHORT_HASH_CHARS = 12;

type AgentFlags = BoardFlags & { agent: string };

/** `wakeline pop`: assigns an item to the agent, checks out the item's branch, and prints the item's text. */
export async function popItem(flags: AgentFlags & { item?: string }): Promise<void> {
  const board = new BoardClient({ ...boardOptionsOf(flags), isAttended: true });
  const item = await pop(board, flags.agent, flags.item);
  if (!item) throw new WakelineError('not_found', `No item of ${board.id} is ready`, { reason: 'no_work' });
  if (flags.dryRun) return;
  if (flags.json) return printJson(item);

  process.stdout.write(sanitizeText(promptFor(item)));
  const landCommand = `wakeline land --board ${board.id} --agent ${flags.agent}`;
  board.options.report(`you are on ${item.branch}; commit your work, and run \`${landCommand}\``);
}

/** `wakeline land`: pushes the agent's work on its item, records the commit, and frees the agent. */
export async function landItem(flags: AgentFlags & { forceFree?: boolean }): Promise<void> {
  const { agent } = flags;
  const board = new BoardClient({ ...boardOptionsOf(flags), isAttended: true });
  const item = flags.forceFree ? await forceFree(board, agent) : await land(board, agent);
  if (flags.dryRun) return;

  // This query also waits until the board's view has the change, so that the user's next command sees it.
  const summary = await board.summary().catch(() => undefined);
  if (flags.json) return printJson(item ?? { item: null });
  if (!item) return console.log(`${agent} held nothing`);

  const atCommit = item.commit ? `, at ${item.commit.slice(0, SHORT_HASH_CHARS)}` : '';
  console.log(`${item.item} is ${item.state}${atCommit}, and ${agent} is free`);
  if (item.state === 'landed' && summary?.bundler === null) {
    const checkFlag = summary.forge === 'git' ? ' --check COMMAND' : '';
    board.options.report(`no bundler has this board; run \`wakeline bundle --board ${board.id}${checkFlag}\``);
  }
}
