import { KIND_NAMES } from '@wakeline/domain';
import { Help, type Command, type Option } from 'commander';
import { createProgram } from '../../apps/cli/src/program.js';
import { code, escapeTags, paragraphs, table } from './markdown.js';

/** Nearly every command has these, so the page's introduction explains them once. */
const COMMON_FLAGS = ['--url', '--token', '--json', '--help', '--retry-ms', '--idempotency-key', '--min-position'];

const INTRODUCTION = `# CLI

Every command of \`wakeline\`. \`--help\` prints the same for each. These flags are left out below:

| Flag | Meaning |
| - | - |
| \`--url <url>\` | The address of a gateway, or of NATS. Default: \`WAKELINE_URL\`, or \`http://127.0.0.1:7420\` |
| \`--token <token>\` | The caller's token. Default: \`WAKELINE_TOKEN\`, or the file that \`WAKELINE_TOKEN_FILE\` names |
| \`--json\` | Print JSON |
| \`--retry-ms <ms>\` | For a call of the API: how long to keep trying through an outage |
| \`--idempotency-key <key>\` | For a kind's command: makes it safe to run the same command again |
| \`--min-position <n>\` | For a kind's query: wait until the view has reached this position |`;

const help = new Help();

/** The reference page of the command line, from the same definitions that give its help. */
export function cliPage(): string {
  // The program builds a kind's verbs only if the command line names that kind.
  const commands = subcommandsOf(createProgram(KIND_NAMES, ''));
  const contents = commands.map((command) => `[${command.name()}](#wakeline-${command.name()})`).join(' · ');
  return paragraphs(INTRODUCTION, contents, ...commands.map((command) => section(command, ['wakeline'])));
}

function section(command: Command, parents: string[]): string {
  const path = [...parents, command.name()];
  const subcommands = subcommandsOf(command);
  const argumentRows = help
    .visibleArguments(command)
    .map((argument) => [code(argument.name()), escapeTags(help.argumentDescription(argument))]);
  const rows = [...argumentRows.filter(([, meaning]) => meaning), ...flagsOf(command).map(flagRow)];
  return paragraphs(
    `${'#'.repeat(path.length)} ${path.join(' ')}`,
    `${escapeTags(command.description())}.`,
    subcommands.length > 0 ? '' : code(`${path.join(' ')} ${command.usage()}`),
    rows.length > 0 ? table(['Argument or flag', 'Meaning'], rows) : '',
    ...subcommands.map((subcommand) => section(subcommand, path)),
  );
}

function subcommandsOf(command: Command): Command[] {
  return help.visibleCommands(command).filter((subcommand) => subcommand.name() !== 'help');
}

function flagsOf(command: Command): Option[] {
  return help.visibleOptions(command).filter(({ long = '' }) => !COMMON_FLAGS.includes(long));
}

function flagRow(option: Option): string[] {
  const meaning = escapeTags(help.optionDescription(option));
  return [code(option.flags), option.mandatory ? `**Required.** ${meaning}` : meaning];
}
