import { KINDS_WITH_RETENTION, storageQuery } from '@wakeline/domain';
import { Argument, type Command } from 'commander';
import { addSubcommand, retryOption } from '../flags.js';

const RETRY_MS = 10_000;
const FOLDER_HELP = "Lifecycle's folder for archives, or a copy of it";

/** Declares `wakeline storage`, and the commands that read what retention rules have archived. */
export function addStorageCommands(program: Command): void {
  const storage = addSubcommand(program, 'storage', storageQuery.help).addOption(retryOption(RETRY_MS));
  storage.action(async () => {
    const { printStorage } = await import('./print-storage.js');
    await printStorage(storage.optsWithGlobals());
  });

  const archive = program.command('archive').description('Check and read what retention rules have archived');
  addVerifyVerb(archive);
  addShowVerb(archive);
}

function addVerifyVerb(archive: Command): void {
  const command = addSubcommand(archive, 'verify', "Check an archive's files, and compare it with the log's tombstones")
    .argument('<dir>', FOLDER_HELP)
    .option('--no-log', 'Check only the files; this needs no server')
    .addOption(retryOption(RETRY_MS));
  command.action(async (dir: string) => {
    const { verifyArchive } = await import('./verify-archive.js');
    await verifyArchive(dir, command.optsWithGlobals());
  });
}

function addShowVerb(archive: Command): void {
  const kinds = KINDS_WITH_RETENTION.map(({ name }) => name);
  const command = addSubcommand(archive, 'show', 'List the archived entities of a kind, or show the events of one')
    .argument('<dir>', FOLDER_HELP)
    .addArgument(new Argument('<kind>', 'The kind').choices(kinds))
    .argument('[id]', "The entity's id");
  command.action(async (dir: string, kind: string, id: string | undefined) => {
    const { listArchived, showArchived } = await import('./show-archive.js');
    const flags = command.optsWithGlobals();
    await (id === undefined ? listArchived(dir, kind, flags) : showArchived(dir, kind, id, flags));
  });
}
