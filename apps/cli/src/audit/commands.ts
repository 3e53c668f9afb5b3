import { EXPORT_FORMATS, fieldsOf, KINDS, Selection } from '@wakeline/domain';
import { Option, type Command } from 'commander';
import { addFields, subcommand, wholeNumber } from '../flags.js';
import { parsePoint } from '../times.js';

/** The commands that read the audit trail. */
export function addAuditCommands(program: Command): void {
  const tail = subcommand(program, 'tail', 'Show the latest events, and follow new ones')
    .option(
      '-n, --lines <count>',
      'How many past events to show, unless --since or --after says',
      wholeNumber(0, 1000),
      10,
    )
    .option('--no-follow', 'Exit after the past events')
    .showHelpAfterError('(for one entity, give --kind and --id; add --help for usage)');
  const tailed = addFields(tail, fieldsOf(Selection));
  tail.action(async () => (await import('./tail.js')).tail(tailed(), tail.optsWithGlobals()));

  const exporting = subcommand(program, 'export', 'Write the audit trail as JSON Lines of CloudEvents, or as CSV')
    .addOption(
      new Option('--format <format>', 'By default csv for a .csv file, and otherwise jsonl').choices(
        Object.keys(EXPORT_FORMATS),
      ),
    )
    .option('--out <file>', 'Write to this file, and not to stdout');
  const exported = addFields(exporting, fieldsOf(Selection));
  exporting.action(async () => (await import('./export.js')).exportEvents(exported(), exporting.optsWithGlobals()));

  const kinds = [...KINDS.map(({ name }) => name), 'commit'];
  const why = subcommand(program, 'why', 'Say how an entity came to its state, or which work a commit came from')
    .usage('[options] <kind> <id> | <commit>')
    .argument('<kind>', kinds.join(', '))
    .argument('[id]')
    .option('--at <position|time>', 'Its state then, as in "10 minutes ago"', parsePoint);
  why.action(async (kind: string, id?: string) => {
    const commit = kind === 'commit' ? id : id === undefined && /^[\da-f]{7,64}$/i.test(kind) ? kind : undefined;
    if (commit) return (await import('../boards/why.js')).whyCommit(commit, why.optsWithGlobals());
    if (!kinds.includes(kind))
      why.error(
        `error: give a commit's hash, or an id after one of ${kinds.join(', ')}, as in \`wakeline why agent ${id ?? kind}\``,
      );
    if (id === undefined) return why.error("error: missing required argument 'id'");
    await (await import('./why.js')).why(kind, id, why.optsWithGlobals());
  });
}
