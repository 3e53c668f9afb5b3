import type { Command } from 'commander';
import { addSubcommand } from '../flags.js';

const NAME_HELP =
  "The key's name, such as GEMINI_API_KEY, or its provider: gemini, anthropic, openai or openai-compatible";

/** Declares `wakeline secret`, which keeps model providers' API keys in local files. No verb ever prints a key. */
export function addSecretCommands(program: Command): void {
  const secret = addSubcommand(program, 'secret', "Keep model providers' keys in files on this machine, for a worker");

  const set = addSecretVerb(secret, 'set', 'Save a key, which is read from standard input or a hidden prompt');
  // An extra argument is probably the key itself. `setSecret` refuses it with an error that does not repeat it.
  set.argument('<name>', NAME_HELP).allowExcessArguments();
  set.action(async () => {
    const { setSecret } = await import('./secrets.js');
    await setSecret(set.args, set.optsWithGlobals());
  });

  const list = addSecretVerb(secret, 'list', 'List the names of the saved keys');
  list.action(async () => {
    const { listSecrets } = await import('./secrets.js');
    listSecrets(list.optsWithGlobals());
  });

  const remove = addSecretVerb(secret, 'remove', 'Delete a saved key').argument('<name>', NAME_HELP);
  remove.action(async (name: string) => {
    const { removeSecret } = await import('./secrets.js');
    await removeSecret(name, remove.optsWithGlobals());
  });
}

function addSecretVerb(secret: Command, verb: string, help: string): Command {
  return addSubcommand(secret, verb, help)
    .option('--data <dir>', 'The data folder of the `wakeline dev` that uses the keys', '.wakeline')
    .option('--dir <dir>', 'The folder of keys (default: WAKELINE_SECRETS_DIR, or "secrets" in the data folder)');
}
