import { z } from 'zod';
import { Id, list, Pooled, text, Text, type Inflated } from '../../core/index.js';
import { ImageInput } from '../conversation/images.js';

const MAX_PERSONAS = 10;
const MAX_CONTEXT_CHARS = 32_768;

/** The input of the command `request`, which asks personas for their opinions of something. */
export const RequestFeedbackInput = Pooled.extend({
  personas: list(Id, MAX_PERSONAS).min(1, 'must name at least one').describe('The personas to ask'),
  context: text(MAX_CONTEXT_CHARS).regex(/\S/, 'must not be empty').describe('What the personas are asked about'),
  pageUrl: Text.optional().describe(
    'The address of the page in question. It goes to the model as text, and is not fetched',
  ),
  screenshot: ImageInput.optional().describe('An image in base64, alone or as a data URL'),
  group: z.boolean().default(false).describe('Ask the personas together, and get a summary of their opinions'),
});
/** The input as its decision gets it: lifecycle has replaced each blob with the blob's text. */
export type RequestFeedbackInput = Inflated<z.output<typeof RequestFeedbackInput>>;
