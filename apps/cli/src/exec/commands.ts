import { inputFieldsOf, RegisterAgentInput } from '@wakeline/domain';
import { Option, type Command } from 'commander';
import { addFieldFlags } from '../field-flags.js';
import {
  addProxyOptions,
  addSubcommand,
  DAY_MS,
  HOUR_MS,
  MAX_PORT,
  takeOverOption,
  ttlOption,
  whenCutOffOption,
  wholeNumber,
} from '../flags.js';
import { withTelemetry } from '../telemetry.js';
import type { ExecOptions } from './exec.js';

/** Declares `wakeline exec`, which runs any program as an agent. */
export function addExecCommand(program: Command): void {
  const help = 'Run any program as an agent that Wakeline can start, stop, pause and resume';
  const command = addSubcommand(program, 'exec', help)
    .usage('[options] -- <program> [arguments...]')
    .argument('<program...>', 'The program and its arguments, run without a shell')
    .option('--id <id>', "The agent's id (default: derived from the host name)")
    .passThroughOptions();
  addProxyOptions(command);
  addRestartOptions(command);
  addLeaseOptions(command);
  command
    .option('--probe-port <port>', 'Serve /health/live and /health/ready on this port', wholeNumber(1, MAX_PORT))
    .option('--probe-host <address>', 'The address that --probe-port listens on; in a pod, use 0.0.0.0', '127.0.0.1');

  // No field is required here, because `exec` falls back on the agent's earlier registration, or on defaults.
  const profileFields = inputFieldsOf(RegisterAgentInput).map((field) => ({ ...field, required: false }));
  const readProfile = addFieldFlags(command, profileFields);

  command.action(async (argv: string[]) => {
    const options = { ...command.optsWithGlobals<ExecOptions>(), profile: readProfile() };
    process.exitCode = await withTelemetry('wakeline-exec', async () => {
      const { execAsAgent } = await import('./exec.js');
      return execAsAgent(argv, options);
    });
  });
}

function addRestartOptions(command: Command): void {
  const restartOption = new Option('--restart <policy>', 'When to restart the program after it exits');
  const maxRestartsHelp = 'Give up after this many restarts in a row that each last under a minute';
  const backoffHelp = 'The wait before the first restart; it doubles with each restart in a row, up to 30 s';
  const graceHelp = 'When the program is stopped, the time from SIGTERM to SIGKILL';
  command
    .addOption(restartOption.choices(['never', 'on-failure', 'always']).default('never'))
    .option('--max-restarts <count>', maxRestartsHelp, wholeNumber(0, 1_000_000), 5)
    .option('--backoff-ms <ms>', backoffHelp, wholeNumber(0, 30_000), 500)
    .option('--grace-ms <ms>', graceHelp, wholeNumber(0, HOUR_MS), 10_000);
}

function addLeaseOptions(command: Command): void {
  const waitHelp =
    "How long to wait if another process holds the agent (default: that lease's TTL plus 10 s; " +
    'no limit if that process has lost its lease but may still be running)';
  command
    .addOption(ttlOption("The agent's lease expires after this long without a heartbeat"))
    .option('--wait-ms <ms>', waitHelp, wholeNumber(0, DAY_MS))
    .addOption(takeOverOption())
    .addOption(whenCutOffOption());
}
