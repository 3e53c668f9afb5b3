import type { Command } from 'commander';
import { subcommand } from '../flags.js';

const NAME_HELP = 'Such as GEMINI_API_KEY; or gemini, anthropic, openai or openai-compatible';

/** The commands that keep providers' keys in files. None of them prints a key. */
export function addSecretCommands(program: Command): void {
  const secret = subcommand(program, 'secret', "Keep model providers' keys in files on this machine, for a worker");
  const inFolder = (name: string, help: string): Command =>
    subcommand(secret, name, help)
      .option('--data <dir>', 'The data folder of `wakeline dev`', '.wakeline')
      .option('--dir <dir>', 'The folder of keys (default: WAKELINE_SECRETS_DIR, or "secrets" in the data folder)');

  const set = inFolder('set', 'Save a key, from standard input or a hidden prompt')
    .argument('<name>', NAME_HELP)
    .allowExcessArguments();
  set.action(async () => (await import('./secrets.js')).setSecret(set.args, set.optsWithGlobals()));

  const list = inFolder('list', 'Name the keys that are saved');
  list.action(async () => (await import('./secrets.js')).listSecrets(list.optsWithGlobals()));

  const remove = inFolder('remove', 'Delete a saved key').argument('<name>', NAME_HELP);
  remove.action(async (name: string) => (await import('./secrets.js')).removeSecret(name, remove.optsWithGlobals()));
}
