import type { ReasoningEffort } from '@wakeline/domain';
import type { CallOverrides, ModelRequest } from './model-request.js';
import { nearestEffortOf, STANDARD_EFFORTS } from './reasoning-effort.js';

/** OpenAI refuses a lower limit. */
const MIN_OUTPUT_TOKENS = 16;

/** The levels of effort that each of OpenAI's reasoning models has. The first row that matches a model's id counts. */
const EFFORT_LEVELS: { model: RegExp; levels: readonly ReasoningEffort[] }[] = [
  { model: /^o\d/, levels: STANDARD_EFFORTS },
  { model: /^gpt-5-pro/, levels: ['high'] },
  { model: /^gpt-5\.\d+-pro/, levels: ['medium', 'high', 'xhigh'] },
  { model: /^gpt-5(?!\.|-chat)/, levels: ['minimal', ...STANDARD_EFFORTS] },
  { model: /^gpt-5\.1(?!\d)/, levels: ['none', ...STANDARD_EFFORTS] },
  { model: /^gpt-5\./, levels: ['none', ...STANDARD_EFFORTS, 'xhigh'] },
  { model: /^gpt-6-(sol|luna)$/, levels: ['none', ...STANDARD_EFFORTS, 'xhigh', 'max'] },
  { model: /^gpt-[6-9]/, levels: [...STANDARD_EFFORTS, 'xhigh', 'max'] },
];

/** Adapts a request to OpenAI's Responses API. A model that does not reason is sent no reasoning effort. */
export function adaptForOpenAi(modelId: string, request: ModelRequest): CallOverrides {
  const { reasoningEffort: effort, maxOutputTokens, tools } = request;
  const reasoningEffort = effort && nearestEffortOf(effort, openAiEffortLevelsOf(modelId) ?? []);
  return {
    maxOutputTokens: maxOutputTokens && Math.max(maxOutputTokens, MIN_OUTPUT_TOKENS),
    // By default this API treats tools as strict, which makes their optional parameters required.
    tools: tools?.map((tool) => ({ ...tool, strict: false })),
    // With `store: false`, OpenAI keeps no copy, and sends its reasoning encrypted for the next request to bring back.
    providerOptions: { openai: { store: false, reasoningEffort } },
  };
}

/** The levels of effort that a model has, or `undefined` if it is not one of OpenAI's reasoning models. */
export function openAiEffortLevelsOf(modelId: string): readonly ReasoningEffort[] | undefined {
  return EFFORT_LEVELS.find(({ model }) => model.test(modelId))?.levels;
}
