import type { Command } from 'commander';

/**
 * Customizes one `wakeline <kind> <verb>`. An ordinary verb makes one API call and prints the reply. A special verb
 * does more, such as reading a file first or streaming a model's reply.
 */
export interface SpecialVerb {
  /** The fields of the verb's input that get no flag. */
  omittedFields?: string[];
  /** The argument that takes the place of `<id>`. */
  argument?: [name: string, help: string];
  /** Adds or changes flags, after the input's fields have got theirs. */
  addOptions?(command: Command): void;
  /** Runs in place of the ordinary API call. */
  run(id: string, input: object, flags: object): Promise<void>;
}
