import { isObject, quote, validate, WakelineError } from '@wakeline/domain';
import { z } from 'zod';
import { objectsIn, optional, OutputLimit, ReplyCount, type JsonObject, type MeteredApi } from './api.js';

const CLIENT_TOOLS = ['functionDeclarations', 'computerUse'];
/** These models charge once for a prompt that searches, and later models charge for each query. */
const CHARGES_BY_PROMPT = /^gemini-[12]\./;

const GenerationConfig = optional(z.object({ maxOutputTokens: OutputLimit, candidateCount: ReplyCount }));

const usageFormat = { provider: 'google', flavor: 'default', field: 'usageMetadata' };

/** Gemini's `generateContent` and `streamGenerateContent`. */
export const geminiGenerate: MeteredApi = {
  operation: 'generate_content',
  usageFormat,

  readRequest(body) {
    const request = withCamelCaseKeys(body);
    const config = validate(GenerationConfig, withCamelCaseKeys(request.generationConfig), 'generationConfig');
    const toolNames = objectsIn(request.tools).flatMap((tool) => Object.keys(withCamelCaseKeys(tool)));
    const hostedTool = toolNames.find((name) => !CLIENT_TOOLS.includes(name));
    return {
      messagesField: 'contents',
      outputLimit: config?.maxOutputTokens,
      replies: config?.candidateCount,
      hiddenInput: request.cachedContent ? 'cachedContent' : undefined,
      unbounded: hostedTool && `the hosted tool ${quote(hostedTool)}`,
    };
  },

  mediaOf,

  withOutputLimit(body, limit) {
    const request = withCamelCaseKeys(body);
    return { ...request, generationConfig: { ...withCamelCaseKeys(request.generationConfig), maxOutputTokens: limit } };
  },

  readReply(data, digest) {
    digest.identify(data.responseId, data.modelVersion);
    for (const candidate of objectsIn(data.candidates)) {
      for (const part of objectsIn(candidate.content).flatMap(({ parts }) => objectsIn(parts))) {
        if (part.thought) digest.addReasoning(part.text);
        else digest.addText(part.text);
        for (const call of objectsIn(part.functionCall)) {
          digest.addToolCall(call.name);
          digest.addText(JSON.stringify(call.args));
        }
      }
      const queries = objectsIn(candidate.groundingMetadata).flatMap(({ webSearchQueries }) => webSearchQueries ?? []);
      if (queries.length > 0) digest.webSearches = CHARGES_BY_PROMPT.test(digest.model ?? '') ? 1 : queries.length;
      digest.finish(candidate.finishReason);
    }
    for (const feedback of objectsIn(data.promptFeedback)) digest.finish(feedback.blockReason);
    digest.setUsage(data.usageMetadata);
    digest.fail(data.error);
  },
};

/** Gemini's `embedContent` and `batchEmbedContents`. Older models give no count, so their usage is an estimate. */
export const geminiEmbed: MeteredApi = {
  operation: 'embeddings',
  usageFormat,
  readRequest: (body) => ({ messagesField: 'requests' in body ? 'requests' : 'content', outputLimit: 0 }),
  mediaOf,
  readReply: (data, digest) => digest.setUsage(data.usageMetadata),
};

function mediaOf(part: JsonObject): 'image' | 'file' | undefined {
  const { inlineData, fileData } = withCamelCaseKeys(part);
  if (!inlineData && !fileData) return undefined;
  const { mimeType } = withCamelCaseKeys(inlineData ?? fileData);
  return String(mimeType).startsWith('image/') ? 'image' : 'file';
}

/** Google takes each field under two spellings, so a limit could hide under the one that the proxy did not read. */
function withCamelCaseKeys(value: unknown): JsonObject {
  const fields = new Map<string, unknown>();
  for (const [key, field] of Object.entries(isObject(value) ? value : {})) {
    const name = key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
    if (fields.has(name)) throw new WakelineError('validation', `The field ${quote(name)} is given in two spellings`);
    fields.set(name, field);
  }
  return Object.fromEntries(fields);
}
