import type { BoardOptions } from '@wakeline/boards';
import { BoardName, Id, ServedBoard, validate } from '@wakeline/domain';
import { connect } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { note, printable, printJson } from '../output.js';
import { secretsFolder } from '../secrets/folder.js';

export interface BoardFlags extends Shared {
  board: string;
  agent?: string;
  forgeUrl?: string;
  dryRun?: boolean;
}

/** With `--json`, only warnings are said, and each operation of a dry run is a line of JSON. */
export function boardOptions(flags: BoardFlags): BoardOptions {
  const { json } = flags;
  if (flags.agent !== undefined) validate(BoardName, flags.agent, '--agent');
  const tell = (operation: string): void => (json ? printJson({ operation }) : console.log(printable(operation)));
  return {
    client: connect(flags),
    board: validate(Id, flags.board, '--board'),
    dir: process.cwd(),
    secretsDir: secretsFolder(),
    forgeUrl: validate(ServedBoard.shape.forgeUrl, flags.forgeUrl, '--forge-url'),
    dryRun: flags.dryRun ? tell : undefined,
    say: (message, level) => (level ? note(`warning: ${message}`) : json || flags.dryRun ? undefined : note(message)),
  };
}
