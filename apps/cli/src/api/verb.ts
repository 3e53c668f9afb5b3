import type { Command } from 'commander';

export interface SpecialVerb {
  /** Fields of its input that get no flag. */
  without?: string[];
  /** In place of `<id>`. */
  argument?: [name: string, help: string];
  options?(command: Command): void;
  run(id: string, input: object, flags: object): Promise<void>;
}
