import { contextInput, parseWithLiterals } from '@wakeline/domain';
import type { Command } from 'commander';

/** Has a command's `--context` keep the spelling of the numbers in JSON, such as `3.10`. */
export function keepSpellings(command: Command): void {
  const option = command.options.find(({ long }) => long === '--context');
  const parse = option?.parseArg?.bind(option);
  option?.argParser((text, before?: object) => {
    const context = parse?.(text, before);
    return text.startsWith('{') ? { ...context, ...(parseWithLiterals(text) as object) } : context;
  });
}

/** The input of `start`, with those spellings beside its context. */
export function withSpellings(input: { context?: object }): object {
  return input.context ? { ...input, ...contextInput(input.context) } : input;
}
