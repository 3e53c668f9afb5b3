// The inputs of the commands on a persona, which is a character that a model plays.
import { z } from 'zod';
import { ExpectedRevision, jsonBytes, Name, PoolInput, boundedStringMap, boundedText, Text } from '../../core/index.js';

/** @limit projects A persona's attributes. */
const MAX_ATTRIBUTES_BYTES = 8 * 1024;
/** @limit projects A persona's backstory. */
export const MAX_BACKSTORY_CHARS = 8192;

const TraitsInput = z
  .strictObject({
    name: Name.describe("The persona's name"),
    attributes: boundedStringMap(Name, Text)
      .refine(
        (attributes) => jsonBytes(attributes) <= MAX_ATTRIBUTES_BYTES,
        `must be at most ${MAX_ATTRIBUTES_BYTES / 1024} KiB`,
      )
      .describe("All the persona's attributes, such as age=34"),
    backstory: boundedText(MAX_BACKSTORY_CHARS).describe(
      "The persona's story; the command `backstory` has a model write one",
    ),
  })
  .partial();

export const CreatePersonaInput = TraitsInput.required({ name: true }).extend(PoolInput.shape);
export type CreatePersonaInput = z.output<typeof CreatePersonaInput>;

export const ChangePersonaInput = TraitsInput.extend({ ifRevision: ExpectedRevision });
export type ChangePersonaInput = z.output<typeof ChangePersonaInput>;

export const RequestBackstoryInput = z.strictObject({
  hint: Text.optional().describe('What the story should include'),
});
export type RequestBackstoryInput = z.output<typeof RequestBackstoryInput>;
