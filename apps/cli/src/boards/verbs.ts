import { board as boardKind, isError, messageOf, validate } from '@wakeline/domain';
import { runCommand, type CommandFlags } from '../api/run-command.js';
import { boardOptionsOf, type BoardFlags } from './options.js';

/**
 * These errors don't stop a release. The release needs only the log, so it can free an agent while the views are down.
 */
const TOLERATED_ERRORS = ['unavailable', 'timeout', 'not_held'];

/** `wakeline board <verb> <id>`: sends a command to a board, or with `--dry-run`, only validates and prints it. */
export async function runBoardVerb(
  verb: keyof typeof boardKind.commands,
  id: string,
  input: object,
  flags: CommandFlags & { dryRun?: boolean },
): Promise<void> {
  const boardFlags = { ...flags, board: id };
  if (verb === 'release') await pushLocalCommits(input, boardFlags);
  if (!flags.dryRun) return runCommand(boardKind, id, verb, input, flags);

  validate(boardKind.commands[verb].input, input);
  // The options' `dryRun` is the function that prints a skipped operation.
  boardOptionsOf(boardFlags).dryRun?.(`board ${verb} ${JSON.stringify(input)}`);
}

/** Pushes the commits that the current clone has of the released item, so that the next agent continues from them. */
async function pushLocalCommits(input: object, flags: BoardFlags): Promise<void> {
  const { agent, item, commit } = validate(boardKind.commands.release.input, input);
  // The user has named a pushed commit for the next agent to continue from.
  if (commit) return;

  const { BoardClient, pushBeforeRelease } = await import('@wakeline/boards');
  // `isAttended` lets git ask for a password and run the user's own hooks.
  const board = new BoardClient({ ...boardOptionsOf(flags), isAttended: true });
  try {
    await pushBeforeRelease(board, { agent, item });
  } catch (error) {
    if (!TOLERATED_ERRORS.some((codeOrReason) => isError(error, codeOrReason))) throw error;
    board.options.report(`no local commits were recorded: ${messageOf(error)}`, 'warn');
  }
}
