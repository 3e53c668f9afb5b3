import { blueprint, blueprintSchema, fieldsOf, quote, run, WakelineError } from '@wakeline/domain';
import type { Command } from 'commander';
import { addFields, retryOption, subcommand, ttlOption } from '../flags.js';
import type { StrictCommand } from '../strict-command.js';
import { keepSpellings, withSpellings } from './context.js';

const OUT_HELP = "The folder for the run's four files (default: .wakeline/runs/ID)";

function checkFileName(runs: Command, word: string): void {
  if (/\.(ya?ml|json)$/i.test(word)) return;
  if (runs.commands.some((verb) => verb.name() === word))
    throw new WakelineError('validation', `The verb comes before its options, as in \`wakeline run ${word} --json\``);
  const why = `${quote(word)} is no verb, and no file that ends in .yaml, .yml or .json`;
  throw new WakelineError('validation', `There is no such command or file: ${why}; see \`wakeline run --help\``);
}

/** The commands that work with files. They join the verbs that the catalogue gives runs and blueprints. */
export function addRunCommands(kinds: ReadonlyMap<string, Command>): void {
  const [runs, blueprints] = [kinds.get(run.name), kinds.get(blueprint.name)] as [StrictCommand, Command];
  runs.checkOtherWord = (word) => checkFileName(runs, word);

  const file = subcommand(runs, 'file', 'Run a blueprint in this process; the word "file" may be left out', {
    isDefault: true,
  })
    .argument('<file>', 'It ends in .yaml, .yml or .json')
    .allowExcessArguments()
    .option('--id <id>', "The run's id; with that of an unfinished run, it goes on (default: a new one)")
    .option('--out <dir>', OUT_HELP)
    .option('--debug', 'Print each transition')
    .addOption(ttlOption('After a crash, it can go on once this much time has passed', 5000))
    .addOption(retryOption(30_000));
  const inputOf = addFields(
    file,
    fieldsOf(run.commands.start.input).filter(
      ({ name }) => !['blueprint', 'version', 'pool', 'asTyped'].includes(name),
    ),
  );
  keepSpellings(file);
  file.action(async (path: string) => {
    checkFileName(runs, path);
    const [, stray] = file.args;
    if (stray !== undefined) file.error(`error: it runs one file, and ${quote(stray)} is a word too many`);
    await (await import('./run-file.js')).runFile(path, withSpellings(inputOf()), file.optsWithGlobals());
  });
  runs.usage('<file> [options] | <command>');
  runs.addHelpText('after', () => `\nOptions for a file:${file.helpInformation().split('Options:')[1]}`);

  const exporting = subcommand(runs, 'export', 'Write its four files, from the log')
    .argument('<id>')
    .option('--out <dir>', OUT_HELP)
    .addOption(retryOption(10_000));
  exporting.action(async (id: string) => (await import('./files.js')).exportRun(id, exporting.optsWithGlobals()));

  subcommand(blueprints, 'check', 'Say whether a file is a valid blueprint; it needs no server')
    .argument('<file>')
    .action(async (path: string, _, command: Command) =>
      (await import('./blueprints.js')).check(path, command.optsWithGlobals()),
    );
  subcommand(blueprints, 'schema', 'Print the JSON Schema of a blueprint file').action(() =>
    console.log(JSON.stringify(blueprintSchema(), null, 2)),
  );
}
