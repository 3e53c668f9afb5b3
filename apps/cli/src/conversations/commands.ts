import { Mode } from '@wakeline/domain';
import { Option, type Command } from 'commander';
import { retryOption, subcommand } from '../flags.js';

export function addConversationCommands(program: Command): void {
  const chat = subcommand(program, 'chat', 'Talk to a model; with piped input, each line is one message')
    .argument('[id]', 'The conversation to go on with, or to begin; by default a new one')
    .option('--id <id>', 'The same as the argument')
    .addOption(new Option('--mode <mode>', 'What a new conversation is for').choices(Mode.options))
    .option('--pool <pool>', 'The workers that answer a new conversation')
    .option('--persona <id>', 'The persona that answers a new conversation')
    .option('--permissions <list>', 'What its tools may do, of read,write,execute,message', (text) =>
      text === 'none' ? [] : text.split(','),
    )
    .option('--system <text>', 'A system instruction for each turn')
    .option('--commands', 'Obey slash commands in piped input too')
    .addOption(retryOption(30_000));
  chat.action(async (id?: string) => (await import('./chat/chat.js')).chat(id, chat.optsWithGlobals()));

  const importing = subcommand(program, 'import', 'Bring in conversations, as V1 or V2 records')
    .argument('<file>', 'A record, an array, JSON Lines, or an object with conversationHistory; - is stdin')
    .option('--pool <pool>', 'The workers that answer them, should they go on')
    .addOption(retryOption(30_000));
  importing.action(async (file: string) => (await import('./import.js')).runImport(file, importing.optsWithGlobals()));
}
