import type { BoardOptions } from '@wakeline/boards';
import { ItemOrAgentName, Id, BoardBundlerConfig, validate } from '@wakeline/domain';
import { createClient } from '../api/create-client.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote, sanitizeLine } from '../output.js';
import { secretsFolderOf } from '../secrets/folder.js';

export interface BoardFlags extends CommonFlags {
  board: string;
  agent?: string;
  forgeUrl?: string;
  dryRun?: boolean;
}

/** Validates a board command's flags, and turns them into the options that `@wakeline/boards` takes. */
export function boardOptionsOf(flags: BoardFlags): BoardOptions {
  if (flags.agent !== undefined) validate(ItemOrAgentName, flags.agent, '--agent');

  function printSkippedOperation(operation: string): void {
    if (flags.json) printJson({ operation });
    else console.log(sanitizeLine(operation));
  }

  function printMessage(message: string, level?: 'warn'): void {
    if (level === 'warn') printNote(`warning: ${message}`);
    else if (!flags.json && !flags.dryRun) printNote(message);
  }

  return {
    client: createClient(flags),
    board: validate(Id, flags.board, '--board'),
    dir: process.cwd(),
    secretsDir: secretsFolderOf(),
    forgeUrl: validate(BoardBundlerConfig.shape.forgeUrl, flags.forgeUrl, '--forge-url'),
    // In a dry run, each operation that would change anything is passed to this function instead.
    dryRun: flags.dryRun ? printSkippedOperation : undefined,
    report: printMessage,
  };
}
