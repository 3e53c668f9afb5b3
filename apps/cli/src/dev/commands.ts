import { PROVIDERS } from '@wakeline/domain';
import { Option, type Command } from 'commander';
import { addSubcommand, MAX_PORT, wholeNumber } from '../flags.js';
import { withTelemetry } from '../telemetry.js';
import type { DevFlags } from './dev.js';

/** Declares `wakeline dev`, which runs all of Wakeline on one machine. */
export function addDevCommand(program: Command): void {
  const providerHelp = 'The model provider that answers chats and prompts; for a local server, use openai-compatible';
  // `custom` is a model that a program passes to `new Worker()`, so no flag can choose it.
  const providers = PROVIDERS.filter((name) => name !== 'custom');
  const command = addSubcommand(program, 'dev', 'Run all of Wakeline on this machine, listening on loopback only')
    .option('--data <dir>', 'The folder for the log and the views', '.wakeline')
    .option('--port <port>', 'The HTTP port; 0 picks a free one', wholeNumber(0, MAX_PORT), 7420)
    .option('--nats-port <port>', 'The NATS port; 0 picks a free one', wholeNumber(0, MAX_PORT), 4222)
    .addOption(new Option('--provider <name>', providerHelp).choices(providers))
    .option('--model <id>', "The provider's id for the model; needs --provider")
    .option(
      '--model-url <url>',
      "The provider's address, such as http://127.0.0.1:11434/v1 for Ollama; needs --provider",
    )
    .option('--restore <dir>', 'Before starting, fill the empty log from the backup in this folder')
    .option('--demo', 'Add a few example agents, runs and a board to watch');

  command.action(() =>
    withTelemetry('wakeline', async () => {
      const { runDev } = await import('./dev.js');
      await runDev(command.optsWithGlobals<DevFlags>());
    }),
  );
}
