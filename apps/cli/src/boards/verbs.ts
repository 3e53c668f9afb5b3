import { board as kind, isError, messageOf, validate } from '@wakeline/domain';
import { runCommand, type CommandFlags } from '../api/calls.js';
import { boardOptions } from './options.js';

/** `wakeline board <verb>`. A release first pushes the commits that the clone around it has of the item. */
export async function runVerb(
  verb: keyof typeof kind.commands,
  id: string,
  input: object,
  flags: CommandFlags & { dryRun?: boolean },
): Promise<void> {
  const release = verb === 'release' ? validate(kind.commands.release.input, input) : undefined;
  if (release && !release.commit) {
    const { Board, beforeRelease } = await import('@wakeline/boards');
    const board = new Board({ ...boardOptions({ ...flags, board: id }), attended: true });
    await beforeRelease(board, { agent: release.agent, item: release.item }).catch((error: unknown) => {
      // The log can free an agent while the views are down.
      if (!['unavailable', 'timeout', 'not_held'].some((cause) => isError(error, cause))) throw error;
      board.options.say(`no local commits were recorded: ${messageOf(error)}`, 'warn');
    });
  }
  if (!flags.dryRun) return runCommand(kind, id, verb, input, flags);
  validate(kind.commands[verb].input, input);
  boardOptions({ ...flags, board: id }).dryRun?.(`board ${verb} ${JSON.stringify(input)}`);
}
