import { EXPORT_FORMATS, fieldsOf, KINDS, Selection } from '@wakeline/domain';
import { Option, type Command } from 'commander';
import { addFieldFlags } from '../field-flags.js';
import { addSubcommand, wholeNumber } from '../flags.js';
import { parsePositionOrTime } from '../times.js';

const COMMIT_HASH = /^[\da-f]{7,64}$/i;

/** Declares `tail`, `export` and `why`: the commands that read the audit trail, which is the history of all events. */
export function addAuditCommands(program: Command): void {
  addTailCommand(program);
  addExportCommand(program);
  addWhyCommand(program);
}

function addTailCommand(program: Command): void {
  const linesHelp = 'How many past events to show, unless --since or --after is given';
  const command = addSubcommand(program, 'tail', 'Show the latest events, and follow new ones')
    .option('-n, --lines <count>', linesHelp, wholeNumber(0, 1000), 10)
    .option('--no-follow', 'Exit after showing the past events')
    .showHelpAfterError('(for one entity, give --kind and --id; add --help for usage)');
  const readFilter = addFieldFlags(command, fieldsOf(Selection));

  command.action(async () => {
    const { tailEvents } = await import('./tail.js');
    await tailEvents(readFilter(), command.optsWithGlobals());
  });
}

function addExportCommand(program: Command): void {
  const formatHelp = 'The output format; by default csv for a .csv file, and otherwise jsonl';
  const command = addSubcommand(program, 'export', 'Write the audit trail as JSON Lines of CloudEvents, or as CSV')
    .addOption(new Option('--format <format>', formatHelp).choices(Object.keys(EXPORT_FORMATS)))
    .option('--out <file>', 'Write to this file instead of stdout');
  const readFilter = addFieldFlags(command, fieldsOf(Selection));

  command.action(async () => {
    const { exportAuditTrail } = await import('./export.js');
    await exportAuditTrail(readFilter(), command.optsWithGlobals());
  });
}

function addWhyCommand(program: Command): void {
  const kinds = [...KINDS.map(({ name }) => name), 'commit'];
  const kindList = kinds.join(', ');
  const help = "Explain how an entity reached its state, or which of a board's items a commit came from";
  const command = addSubcommand(program, 'why', help)
    .usage('[options] <kind> <id> | <commit>')
    .argument('<kind>', `One of ${kindList}; or a commit's hash, with no id`)
    .argument('[id]', "The entity's id, or the commit's hash or git ref")
    .option('--at <position|time>', 'Explain the state at this point, as in "10 minutes ago"', parsePositionOrTime);

  command.action(async (kind: string, id?: string) => {
    const commit = commitNamedBy(kind, id);
    if (commit) {
      const { explainCommit } = await import('../boards/why.js');
      return explainCommit(commit, command.optsWithGlobals());
    }

    if (!kinds.includes(kind)) {
      const example = `\`wakeline why agent ${id ?? kind}\``;
      command.error(`error: give a commit's hash, or an id after one of ${kindList}, as in ${example}`);
    }
    if (id === undefined) return command.error("error: missing required argument 'id'");
    const { explainState } = await import('./why.js');
    await explainState(kind, id, command.optsWithGlobals());
  });
}

/** A commit is named by `why commit <ref>`, or by `why <hash>` alone. */
function commitNamedBy(firstArg: string, secondArg: string | undefined): string | undefined {
  if (firstArg === 'commit') return secondArg;
  return secondArg === undefined && COMMIT_HASH.test(firstArg) ? firstArg : undefined;
}
