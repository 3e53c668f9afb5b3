import { blueprint, blueprintSchema, fieldsOf, run } from '@wakeline/domain';
import type { Command } from 'commander';
import { addFields, retryOption, subcommand, ttlOption } from '../flags.js';

const OUT_HELP = "The folder for the run's four files (default: .wakeline/runs/ID)";

/** The commands that work with files. They join the verbs that the catalogue gives runs and blueprints. */
export function addRunCommands(kinds: ReadonlyMap<string, Command>): void {
  const [runs, blueprints] = [kinds.get(run.name), kinds.get(blueprint.name)] as [Command, Command];

  const file = subcommand(runs, 'file', 'Run a blueprint in this process; the word "file" may be left out', {
    isDefault: true,
  })
    .argument('<file>', 'It ends in .yaml, .yml or .json')
    .option('--id <id>', "The run's id; with that of an unfinished run, it goes on (default: a new one)")
    .option('--out <dir>', OUT_HELP)
    .option('--debug', 'Print each transition')
    .addOption(ttlOption('After a crash, it can go on once this much time has passed', 5000))
    .addOption(retryOption(30_000));
  const inputOf = addFields(
    file,
    fieldsOf(run.commands.start.input).filter(({ name }) => !['blueprint', 'version', 'pool'].includes(name)),
  );
  file.action(async (path: string) => (await import('./run-file.js')).runFile(path, inputOf(), file.optsWithGlobals()));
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
