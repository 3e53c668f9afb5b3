import { Mode } from '@wakeline/domain';
import { Option, type Command } from 'commander';
import { addSubcommand, retryOption } from '../flags.js';

const DEFAULT_RETRY_MS = 30_000;

/** Declares `chat` and `import`. The verbs of `wakeline conversation` are generated from the catalogue instead. */
export function addConversationCommands(program: Command): void {
  addChatCommand(program);
  addImportCommand(program);
}

function addChatCommand(program: Command): void {
  const permissionsHelp = "What the model's tools may do: any of read,write,execute,message, or none";
  const command = addSubcommand(program, 'chat', 'Talk to a model; with piped input, each line is one message')
    .argument('[id]', 'The conversation to continue or to create (default: a new one)')
    .option('--id <id>', "The conversation's id, as an alternative to the argument")
    .addOption(new Option('--mode <mode>', 'What a new conversation is for').choices(Mode.options))
    .option('--pool <pool>', 'The pool of workers that answers a new conversation')
    .option('--persona <id>', 'The persona that answers a new conversation')
    .option('--permissions <list>', permissionsHelp, (text) => (text === 'none' ? [] : text.split(',')))
    .option('--system <text>', 'A system instruction for each turn')
    .option('--commands', 'Run slash commands, such as /file, in piped input too')
    .addOption(retryOption(DEFAULT_RETRY_MS));

  command.action(async (id?: string) => {
    const { chat } = await import('./chat/chat.js');
    await chat(id, command.optsWithGlobals());
  });
}

function addImportCommand(program: Command): void {
  const fileHelp =
    'A JSON file with one record, an array, JSON Lines, or an object with conversationHistory; - is stdin';
  const command = addSubcommand(program, 'import', 'Import conversations from a file of V1 or V2 records')
    .argument('<file>', fileHelp)
    .option('--pool <pool>', 'The pool of workers that answers these conversations, if they are continued')
    .addOption(retryOption(DEFAULT_RETRY_MS));

  command.action(async (file: string) => {
    const { runImport } = await import('./import.js');
    await runImport(file, command.optsWithGlobals());
  });
}
