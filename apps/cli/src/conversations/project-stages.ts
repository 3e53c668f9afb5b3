// The verbs that move the text of one stage of a project between Wakeline and the user's files.
import { project } from '@wakeline/domain';
import { createClient } from '../api/create-client.js';
import { runCommand, type CommandFlags } from '../api/run-command.js';
import type { CommonFlags } from '../flags.js';
import { printJson, sanitizeText } from '../output.js';
import { readContextFile } from './attachments.js';

/** `wakeline project save`: stores a stage's text, which `--file` may supply. */
export function saveStage(id: string, input: object, flags: CommandFlags & { file?: string }): Promise<void> {
  const fullInput = flags.file ? { ...input, content: readContextFile(flags.file).content } : input;
  return runCommand(project, id, 'save', fullInput, flags);
}

/** `wakeline project stage`: prints a stage's text. A file or a pipe gets the exact text. */
export async function printStage(id: string, input: object, flags: CommonFlags): Promise<void> {
  const stage = await createClient(flags).projects.stage(id, input as { stage: string });
  if (flags.json) printJson(stage);
  else process.stdout.write(process.stdout.isTTY ? `${sanitizeText(stage.content)}\n` : stage.content);
}
