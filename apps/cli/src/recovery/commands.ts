import { VIEWS } from '@wakeline/domain';
import { Argument, Option, type Command } from 'commander';
import { addSubcommand, DAY_MS, wholeNumber } from '../flags.js';
import { parsePositionOrTime } from '../times.js';

/** Declares the commands that check, copy and repair the log of events, and the views that are built from it. */
export function addRecoveryCommands(program: Command): void {
  addDoctorCommand(program);
  addVerifyCommand(program);
  addRebuildCommand(program);
  addBackupCommand(program);
  addRestoreCommand(program);
}

function addDoctorCommand(program: Command): void {
  const removeHelp = 'First delete the foreign message at this position in the log, and record its removal';
  const command = addSubcommand(program, 'doctor', 'Report what is wrong with this installation, and how to fix it');
  command.option('--remove <position>', removeHelp, wholeNumber(1, Number.MAX_SAFE_INTEGER));
  command.action(async () => {
    const { runDoctor } = await import('./doctor.js');
    await runDoctor(command.optsWithGlobals());
  });
}

function addVerifyCommand(program: Command): void {
  const help = "Check the log's hash chains and blobs, and compare the views with the log";
  const command = addLogCommand(program, 'verify', help)
    .option(
      '--seal <file>',
      "If there is no fault, write a seal: a file of each entity's last hash, for an auditor to keep",
    )
    .option('--against <file>', 'Check that the log has only grown since this earlier seal')
    .option('--backup <dir>', 'Check the backup in this folder instead of the log; this needs no server')
    .option('--no-views', 'Skip the comparison with the views, as when the services are down');
  command.action(async () => {
    const { verify } = await import('./verify.js');
    await verify(command.optsWithGlobals());
  });
}

function addRebuildCommand(program: Command): void {
  const viewNames = VIEWS.map(({ name }) => name);
  const help = 'Fill a view again from the log, while its old tables keep answering queries';
  const command = addSubcommand(program, 'rebuild', help);
  command.addArgument(new Argument('[view]', 'The view to rebuild; all views if left out').choices(viewNames));
  command.action(async (view?: string) => {
    const { rebuildViews } = await import('./rebuild.js');
    await rebuildViews(view, command.optsWithGlobals());
  });
}

function addBackupCommand(program: Command): void {
  const command = addLogCommand(
    program,
    'backup',
    'Copy the log into a folder, or add what is new to an earlier backup',
  )
    .argument('<dir>', 'A new or empty folder, or the folder of an earlier backup')
    .addOption(waitOption());
  command.action(async (dir: string) => {
    const { backup } = await import('./backup.js');
    await backup(dir, command.optsWithGlobals());
  });
}

function addRestoreCommand(program: Command): void {
  const replicasHelp = 'How many NATS nodes keep a copy of a new log (default: WAKELINE_LOG_REPLICAS, or 1)';
  const command = addLogCommand(program, 'restore', 'Fill an empty log from a backup')
    .argument('<dir>', 'The folder of the backup')
    .addOption(waitOption())
    .option('--until <position|time>', 'Leave out the events after this position or time', parsePositionOrTime)
    .option('--replicas <count>', replicasHelp, wholeNumber(1, 5));
  command.action(async (dir: string) => {
    const { restore } = await import('./restore.js');
    await restore(dir, command.optsWithGlobals());
  });
}

/** Adds a command that works on the log directly, over NATS, and not through Wakeline's API. */
function addLogCommand(program: Command, name: string, help: string): Command {
  const natsHelp = 'The NATS server that has the log (default: WAKELINE_NATS_URL, or nats://127.0.0.1:4222)';
  return addSubcommand(program, name, help).option('--nats <url>', natsHelp);
}

function waitOption(): Option {
  const help = 'Keep retrying for this long if NATS or the lifecycle service is not up yet';
  return new Option('--wait-ms <ms>', help).argParser(wholeNumber(0, DAY_MS));
}
