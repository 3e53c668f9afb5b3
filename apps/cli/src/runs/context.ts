// `JSON.parse` turns the version number 3.10 into 3.1. These functions keep the numbers in a run's `--context` as the
// user spelled them.
import { contextInput, parseWithLiterals } from '@wakeline/domain';
import type { Command } from 'commander';

/** Wraps the parser of the command's `--context` flag, so that a value in JSON keeps the spellings of its numbers. */
export function keepNumberSpellings(command: Command): void {
  const option = command.options.find(({ long }) => long === '--context');
  if (!option) return;

  const parsePlainly = option.parseArg?.bind(option);
  option.argParser((text, earlier?: object) => {
    const context = parsePlainly?.(text, earlier);
    // `parseWithLiterals` is a `JSON.parse` that keeps the spelling of numbers.
    return text.startsWith('{') ? { ...context, ...(parseWithLiterals(text) as object) } : context;
  });
}

/** Returns the input of a run's `start` as the API takes it: a plain `context`, with the spellings in `asTyped`. */
export function withNumberSpellings(input: { context?: object }): object {
  return input.context ? { ...input, ...contextInput(input.context) } : input;
}
