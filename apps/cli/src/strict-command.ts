import { Command, type ParseOptionsResult } from 'commander';

/** Words that may come before a verb, and take no value. */
const BEFORE_VERB = ['help', '--help', '-h', '--json'];

/** A command that refuses a verb it doesn't have, also beside `--help`, where Commander would print help and succeed. */
export class StrictCommand extends Command {
  /** For a group that also takes something else in the place of a verb. It throws unless the word is such a thing. */
  checkOtherWord: ((word: string) => void) | undefined;

  override createCommand(name?: string): StrictCommand {
    return new StrictCommand(name);
  }

  override parseOptions(args: string[]): ParseOptionsResult {
    const parsed = super.parseOptions(args);
    const word = [...parsed.operands, ...parsed.unknown].find((arg) => !BEFORE_VERB.includes(arg));
    if (this.commands.length === 0 || word === undefined || word.startsWith('-')) return parsed;
    if (this.commands.some((command) => command.name() === word)) return parsed;
    // Given the word alone, Commander names it, and suggests a verb that is close to it.
    if (!this.checkOtherWord) return { operands: [word], unknown: [] };
    this.checkOtherWord(word);
    return parsed;
  }
}
