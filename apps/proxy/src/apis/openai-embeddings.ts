import { Name, validate } from '@wakeline/domain';
import { z } from 'zod';
import type { MeteredApi } from './api.js';

const Request = z.object({ model: Name });

/** OpenAI's embeddings. The vectors are passed on, and are not recorded. */
export const openAiEmbeddings: MeteredApi = {
  operation: 'embeddings',
  usageFormat: { provider: 'openai', flavor: 'embeddings', field: 'usage' },

  readRequest: (body) => ({ model: validate(Request, body).model, messagesField: 'input', outputLimit: 0 }),

  readReply(data, digest) {
    digest.identify(undefined, data.model);
    digest.setUsage(data.usage);
  },
};
