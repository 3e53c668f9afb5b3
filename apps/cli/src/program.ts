import { fieldsOf, KINDS, PROVIDERS, Register } from '@wakeline/domain';
import { Argument, Option, type Command } from 'commander';
import { addVerbs } from './api/kind-commands.js';
import { addAuditCommands } from './audit/commands.js';
import { addBoardCommands } from './boards/commands.js';
import { addConversationCommands } from './conversations/commands.js';
import { addFields, subcommand, takeOverOption, ttlOption, whenCutOffOption, wholeNumber } from './flags.js';
import type { DevOptions } from './dev/dev.js';
import type { ExecOptions } from './exec/exec.js';
import { addRecoveryCommands } from './recovery/commands.js';
import { addRunCommands } from './runs/commands.js';
import { addSecretCommands } from './secrets/commands.js';
import { StrictCommand } from './strict-command.js';
import { withTelemetry } from './telemetry.js';

/** The whole command line. Each command's code loads only when it runs, so that help stays quick. */
export function createProgram(words: readonly string[], version: string): Command {
  const program = new StrictCommand('wakeline')
    .description('A control plane for fleets of AI agents')
    .version(version)
    .option('--url <url>', 'Where Wakeline is; every command takes it')
    .option('--token <token>', 'Who you are; every command takes it')
    .option('--json', 'Print JSON; every command takes it')
    .enablePositionalOptions()
    .showHelpAfterError('(add --help for usage)');

  subcommand(program, 'dev', 'Run all of Wakeline on this machine, on loopback')
    .option('--data <dir>', 'Where to keep the log and the views', '.wakeline')
    .option('--port <port>', 'The HTTP port; 0 picks a free one', wholeNumber(0, 65_535), 7420)
    .option('--nats-port <port>', 'The NATS port; 0 picks a free one', wholeNumber(0, 65_535), 4222)
    .addOption(
      new Option('--provider <name>', 'Who answers chats and prompts; a local server is openai-compatible').choices(
        PROVIDERS.filter((name) => name !== 'custom'),
      ),
    )
    .option('--model <id>', "The provider's id for the model")
    .option('--model-url <url>', "The provider's address, such as http://127.0.0.1:11434/v1 for Ollama")
    .option('--restore <dir>', 'First fill an empty log from this backup')
    .option('--demo', 'Add a few example agents, runs and a board to watch')
    .action((_, command: Command) =>
      withTelemetry('wakeline', async () => (await import('./dev/dev.js')).dev(command.optsWithGlobals<DevOptions>())),
    );

  const exec = subcommand(program, 'exec', 'Supervise any program as an agent')
    .usage('[options] -- <program> [arguments...]')
    .argument('<program...>', 'The program and its arguments; no shell reads them')
    .option('--id <id>', "The agent's id; by default one made from the host name")
    .addOption(
      new Option('--restart <policy>', 'When to run it again')
        .choices(['never', 'on-failure', 'always'])
        .default('never'),
    )
    .option(
      '--max-restarts <count>',
      'Give up after this many restarts in a row that each last under a minute',
      wholeNumber(0, 1e6),
      5,
    )
    .option(
      '--backoff-ms <ms>',
      'The wait before the first restart; it doubles, up to 30 s',
      wholeNumber(0, 30_000),
      500,
    )
    .option('--grace-ms <ms>', 'The time from SIGTERM to SIGKILL', wholeNumber(0, 3_600_000), 10_000)
    .addOption(ttlOption('The lease ends after this much silence'))
    .option(
      '--wait-ms <ms>',
      "How long to wait for another holder (default: its lease's term and 10 s; once it has lost that, for ever)",
      wholeNumber(0, 86_400_000),
    )
    .addOption(takeOverOption())
    .addOption(whenCutOffOption())
    .option('--probe-port <port>', 'Serve /health/live and /health/ready on this port', wholeNumber(1, 65_535))
    .option('--probe-host <address>', 'The address for those probes; in a pod, 0.0.0.0', '127.0.0.1')
    .passThroughOptions();
  const profileOf = addFields(
    exec,
    fieldsOf(Register).map((field) => ({ ...field, required: false })),
  );
  exec.action(async (argv: string[]) => {
    const options = { ...exec.optsWithGlobals<ExecOptions>(), profile: profileOf() };
    process.exitCode = await withTelemetry('wakeline-exec', async () =>
      (await import('./exec/exec.js')).exec(argv, options),
    );
  });

  const kinds = new Map(KINDS.map(({ name, help }) => [name, program.command(name).description(help)]));
  // Making every verb's flags from its schema takes longer than most commands do.
  for (const kind of KINDS) if (words.includes(kind.name)) addVerbs(kinds.get(kind.name) as Command, kind);
  addRunCommands(kinds);
  addConversationCommands(program);
  addBoardCommands(program);
  addAuditCommands(program);
  addRecoveryCommands(program);
  addSecretCommands(program);

  subcommand(program, 'serve', 'Run one service, as in a pod; the environment configures it')
    .addArgument(new Argument('<service>').choices(['gateway', 'lifecycle', 'registry', 'persistence', 'worker']))
    .option('--port <port>', 'The HTTP port (default: WAKELINE_PORT, or 7420)', wholeNumber(0, 65_535))
    .action((name: string, { port }: { port?: number }) =>
      withTelemetry(`wakeline-${name}`, async () => (await import('./serve.js')).serve(name, port)),
    );

  return program;
}
