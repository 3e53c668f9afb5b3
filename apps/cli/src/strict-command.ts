import { Command, type ParseOptionsResult } from 'commander';

/** The arguments that may come before a verb, and take no value. */
const ALLOWED_BEFORE_VERB = ['help', '--help', '-h', '--json'];

/**
 * A Commander command that refuses an unknown verb even beside `--help`. For `wakeline agent explode --help`, Commander
 * alone would print the help of `agent` and succeed.
 */
export class StrictCommand extends Command {
  /**
   * Set on a command that also takes an argument in the place of a verb, as `wakeline run FILE` does.
   * The function must throw unless the word is such an argument.
   */
  checkNonVerb: ((word: string) => void) | undefined;

  override createCommand(name?: string): StrictCommand {
    return new StrictCommand(name);
  }

  override parseOptions(args: string[]): ParseOptionsResult {
    const parsed = super.parseOptions(args);
    const word = [...parsed.operands, ...parsed.unknown].find((arg) => !ALLOWED_BEFORE_VERB.includes(arg));
    if (this.commands.length === 0 || word === undefined || word.startsWith('-')) return parsed;

    const isVerb = this.commands.some((command) => command.name() === word);
    if (isVerb) return parsed;

    // Given the word alone, Commander reports an unknown command, and suggests a similar verb.
    if (!this.checkNonVerb) return { operands: [word], unknown: [] };
    this.checkNonVerb(word);
    return parsed;
  }
}
