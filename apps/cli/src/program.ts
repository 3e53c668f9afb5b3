import { KINDS } from '@wakeline/domain';
import { Argument, type Command } from 'commander';
import { addKindVerbs } from './api/kind-commands.js';
import { addAuditCommands } from './audit/commands.js';
import { addBoardCommands } from './boards/commands.js';
import { addConversationCommands } from './conversations/commands.js';
import { addDevCommand } from './dev/commands.js';
import { addExecCommand } from './exec/commands.js';
import { addSubcommand, MAX_PORT, wholeNumber } from './flags.js';
import { addRecoveryCommands } from './recovery/commands.js';
import { addRunCommands } from './runs/commands.js';
import { addSecretCommands } from './secrets/commands.js';
import { addSpendCommands } from './spend/commands.js';
import { addStorageCommands } from './storage/commands.js';
import { StrictCommand } from './strict-command.js';
import { withTelemetry } from './telemetry.js';

/**
 * Declares every command of the `wakeline` CLI. A command's code is imported only when the command runs, so that the
 * CLI starts quickly.
 *
 * `args` are the arguments that will be parsed. A kind, such as `agent`, gets the verbs of its API only if `args` names
 * the kind, because building the flags of all verbs from their schemas takes longer than most commands do.
 */
export function createProgram(args: readonly string[], version: string): Command {
  const program = new StrictCommand('wakeline')
    .description('A control plane for fleets of AI agents')
    .version(version)
    .option('--url <url>', "Wakeline's address; every command takes this flag")
    .option('--token <token>', 'Your access token; every command takes this flag')
    .option('--json', 'Print JSON; every command takes this flag')
    .enablePositionalOptions()
    .showHelpAfterError('(add --help for usage)');

  addDevCommand(program);
  addExecCommand(program);

  const commandsByKind = new Map<string, Command>();
  for (const kind of KINDS) {
    const kindCommand = program.command(kind.name).description(kind.help);
    if (args.includes(kind.name)) addKindVerbs(kindCommand, kind);
    commandsByKind.set(kind.name, kindCommand);
  }

  addRunCommands(commandsByKind);
  addConversationCommands(program);
  addBoardCommands(program);
  addSpendCommands(program, commandsByKind);
  addAuditCommands(program);
  addRecoveryCommands(program);
  addStorageCommands(program);
  addSecretCommands(program);
  addServeCommand(program);
  return program;
}

function addServeCommand(program: Command): void {
  const services = ['gateway', 'lifecycle', 'registry', 'persistence', 'worker', 'proxy'];
  addSubcommand(program, 'serve', 'Run one service, configured by environment variables, as in a pod')
    .addArgument(new Argument('<service>', 'The service to run').choices(services))
    .option('--port <port>', 'The HTTP port (default: WAKELINE_PORT, or 7420)', wholeNumber(0, MAX_PORT))
    .action((service: string, { port }: { port?: number }) =>
      withTelemetry(`wakeline-${service}`, async () => {
        const { serve } = await import('./serve.js');
        await serve(service, port);
      }),
    );
}
