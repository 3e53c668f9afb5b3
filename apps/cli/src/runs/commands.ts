import { blueprint, blueprintJsonSchema, inputFieldsOf, quote, run, WakelineError } from '@wakeline/domain';
import type { Command } from 'commander';
import { addFieldFlags } from '../field-flags.js';
import { addSubcommand, retryOption, ttlOption } from '../flags.js';
import type { StrictCommand } from '../strict-command.js';
import { keepNumberSpellings, withNumberSpellings } from './context.js';

const OUT_HELP =
  "The folder for the files of the run's log, trace, reflection and memories (default: .wakeline/runs/ID)";
const BLUEPRINT_EXTENSION = /\.(ya?ml|json)$/i;
/**
 * The fields of a run's `start` that `wakeline run FILE` fills in by itself. `asTyped` holds the numbers of `--context`
 * as the user spelled them, such as 3.10.
 */
const DERIVED_START_FIELDS = ['blueprint', 'version', 'pool', 'asTyped'];
const WORKFLOW_START_FIELDS = ['workflow', 'input'];

/** Adds the verbs that work with local files to `wakeline run` and `wakeline blueprint`, beside the API's own verbs. */
export function addRunCommands(commandsByKind: ReadonlyMap<string, Command>): void {
  const runGroup = commandsByKind.get(run.name) as StrictCommand;
  addRunFileVerb(runGroup);
  addExportVerb(runGroup);
  addBlueprintVerbs(commandsByKind.get(blueprint.name) as Command);
}

/** `file` is the default verb, so `wakeline run FILE` means `wakeline run file FILE`. */
function addRunFileVerb(runGroup: StrictCommand): void {
  const help = 'Run a blueprint file, with this process as its worker; the word "file" may be left out';
  const ttlHelp = "The TTL of the run's lease: after a crash, the run can be resumed once this much time has passed";
  const command = addSubcommand(runGroup, 'file', help, { isDefault: true })
    .argument('<file>', 'The blueprint, in a file that ends in .yaml, .yml or .json')
    .allowExcessArguments()
    .option('--id <id>', "The run's id; the id of an unfinished run resumes that run (default: a new id)")
    .option('--out <dir>', OUT_HELP)
    .option('--debug', "Print each of the run's transitions and other events on stderr")
    .addOption(ttlOption(ttlHelp, 5000))
    .addOption(retryOption(30_000));
  const omittedFields = [...DERIVED_START_FIELDS, ...WORKFLOW_START_FIELDS];
  const fields = inputFieldsOf(run.commands.start.input).filter(({ name }) => !omittedFields.includes(name));
  const readInput = addFieldFlags(command, fields);
  keepNumberSpellings(command);

  command.action(async (path: string) => {
    assertBlueprintPath(runGroup, path);
    const [, extraArg] = command.args;
    if (extraArg !== undefined) command.error(`error: it runs one file, and ${quote(extraArg)} is a word too many`);
    const { runBlueprintFile } = await import('./run-file.js');
    await runBlueprintFile(path, withNumberSpellings(readInput()), command.optsWithGlobals());
  });

  runGroup.checkNonVerb = (word) => assertBlueprintPath(runGroup, word);
  runGroup.usage('<file> [options] | <command>');
  // `wakeline run --help` also lists the options of `file`, since that verb is usually left out.
  runGroup.addHelpText('after', () => `\nOptions for a file:${command.helpInformation().split('Options:')[1]}`);
}

/** Any word that is not a verb is taken for a file, so a mistyped or misplaced verb must be caught here. */
function assertBlueprintPath(runGroup: Command, word: string): void {
  if (BLUEPRINT_EXTENSION.test(word)) return;
  if (runGroup.commands.some((verb) => verb.name() === word)) {
    throw new WakelineError('validation', `The verb comes before its options, as in \`wakeline run ${word} --json\``);
  }
  const reason = `${quote(word)} is neither a verb nor a file that ends in .yaml, .yml or .json`;
  throw new WakelineError('validation', `There is no such command or file: ${reason}; see \`wakeline run --help\``);
}

function addExportVerb(runGroup: Command): void {
  const command = addSubcommand(runGroup, 'export', "Write a run's log, trace, reflection and memories as four files")
    .argument('<id>', "The run's id")
    .option('--out <dir>', OUT_HELP)
    .addOption(retryOption(10_000));
  command.action(async (id: string) => {
    const { exportRun } = await import('./export.js');
    await exportRun(id, command.optsWithGlobals());
  });
}

function addBlueprintVerbs(blueprintGroup: Command): void {
  const check = addSubcommand(blueprintGroup, 'check', 'Check that a file is a valid blueprint; this needs no server');
  check.argument('<file>', 'The blueprint, in YAML or JSON');
  check.action(async (path: string) => {
    const { checkBlueprint } = await import('./blueprints.js');
    await checkBlueprint(path, check.optsWithGlobals());
  });

  const schema = addSubcommand(blueprintGroup, 'schema', 'Print the JSON Schema of a blueprint file');
  schema.action(() => console.log(JSON.stringify(blueprintJsonSchema(), null, 2)));
}
