import { VIEWS } from '@wakeline/domain';
import { Argument, Option, type Command } from 'commander';
import { subcommand, wholeNumber } from '../flags.js';
import { parsePoint } from '../times.js';

/** The commands that check, copy and mend the log and its views. */
export function addRecoveryCommands(program: Command): void {
  const onLog = (name: string, help: string): Command =>
    subcommand(program, name, help).option(
      '--nats <url>',
      'Where the log is (default: WAKELINE_NATS_URL, or nats://127.0.0.1:4222)',
    );

  const doctor = subcommand(program, 'doctor', 'Report what is wrong with this installation, and each remedy').option(
    '--remove <position>',
    'First delete the foreign message at this position, and record that',
    wholeNumber(1, Number.MAX_SAFE_INTEGER),
  );
  doctor.action(async () => (await import('./doctor.js')).doctor(doctor.optsWithGlobals()));

  const verify = onLog('verify', 'Check every hash chain and blob, and compare the views with the log')
    .option('--seal <file>', "Write each entity's last hash to this file, for an auditor to keep")
    .option('--against <file>', 'Prove that the log still extends this earlier seal')
    .option('--backup <dir>', 'Check this backup, offline, and not the log')
    .option('--no-views', 'Leave out the views, as when the services are down');
  verify.action(async () => (await import('./verify.js')).verify(verify.optsWithGlobals()));

  const rebuild = subcommand(
    program,
    'rebuild',
    'Fill a view again from the log, while the old one goes on answering',
  ).addArgument(new Argument('[projection]', 'All of them if left out').choices(VIEWS.map(({ name }) => name)));
  rebuild.action(async (name?: string) => (await import('./rebuild.js')).rebuild(name, rebuild.optsWithGlobals()));

  const backup = onLog('backup', 'Copy the log into a folder, or add what is new to an earlier copy')
    .argument('<dir>')
    .addOption(waitOption());
  backup.action(async (dir: string) => (await import('./backup.js')).backup(dir, backup.optsWithGlobals()));

  const restore = onLog('restore', 'Fill an empty log from a backup')
    .argument('<dir>')
    .addOption(waitOption())
    .option('--until <position|time>', 'Leave out what came after this', parsePoint)
    .option(
      '--replicas <count>',
      'How many NATS nodes keep a new log (default: WAKELINE_LOG_REPLICAS, or 1)',
      wholeNumber(1, 5),
    );
  restore.action(async (dir: string) => (await import('./restore.js')).restore(dir, restore.optsWithGlobals()));
}

function waitOption(): Option {
  return new Option('--wait-ms <ms>', 'Keep trying for this long if NATS or lifecycle is not up yet').argParser(
    wholeNumber(0, 86_400_000),
  );
}
