import { z } from 'zod';
import { Id, boundedList, PoolInput, boundedText, Text, type WithBlobsInlined } from '../../core/index.js';
import { ImageInput } from '../conversation/images.js';

/** @limit projects The personas that give one piece of feedback. */
const MAX_PERSONAS = 10;
/** @limit projects The context of feedback. */
const MAX_CONTEXT_CHARS = 32_768;

/** The input of the command `request`, which asks personas for their opinions of something. */
export const RequestFeedbackInput = PoolInput.extend({
  personas: boundedList(Id, MAX_PERSONAS).min(1, 'must name at least one').describe('The personas to ask'),
  context: boundedText(MAX_CONTEXT_CHARS)
    .regex(/\S/, 'must not be empty')
    .describe('What the personas are asked about'),
  pageUrl: Text.optional().describe(
    'The address of the page in question. It goes to the model as text, and is not fetched',
  ),
  screenshot: ImageInput.optional().describe('An image in base64, alone or as a data URL'),
  group: z.boolean().default(false).describe('Ask the personas together, and get a summary of their opinions'),
});
/** The input as its decision gets it: lifecycle has replaced each blob with the blob's text. */
export type RequestFeedbackInput = WithBlobsInlined<z.output<typeof RequestFeedbackInput>>;
