import type { ReasoningEffort } from '@wakeline/domain';
import { nearestEffort, USUAL_EFFORTS } from './effort.js';
import type { Adjustments, ModelRequest } from './request.js';

/** OpenAI refuses a lower limit. */
const MIN_OUTPUT_TOKENS = 16;

/** The levels of OpenAI's reasoning models. The first row that matches counts. */
const EFFORTS: [model: RegExp, levels: readonly ReasoningEffort[]][] = [
  [/^o\d/, USUAL_EFFORTS],
  [/^gpt-5-pro/, ['high']],
  [/^gpt-5\.\d+-pro/, ['medium', 'high', 'xhigh']],
  [/^gpt-5(?!\.|-chat)/, ['minimal', ...USUAL_EFFORTS]],
  [/^gpt-5\.1(?!\d)/, ['none', ...USUAL_EFFORTS]],
  [/^gpt-5\./, ['none', ...USUAL_EFFORTS, 'xhigh']],
  [/^gpt-6-(sol|luna)$/, ['none', ...USUAL_EFFORTS, 'xhigh', 'max']],
  [/^gpt-[6-9]/, [...USUAL_EFFORTS, 'xhigh', 'max']],
];

/** The levels of effort that a model has, if it is one of OpenAI's reasoning models. */
export function openAiEfforts(modelId: string): readonly ReasoningEffort[] | undefined {
  return EFFORTS.find(([model]) => model.test(modelId))?.[1];
}

export function forOpenAi(modelId: string, request: ModelRequest): Adjustments {
  const { reasoningEffort: effort, maxOutputTokens, tools } = request;
  const reasoningEffort = effort && nearestEffort(effort, openAiEfforts(modelId) ?? []);
  return {
    maxOutputTokens: maxOutputTokens && Math.max(maxOutputTokens, MIN_OUTPUT_TOKENS),
    // Unless told, this API makes tools strict, and so makes their optional parameters required.
    tools: tools?.map((tool) => ({ ...tool, strict: false })),
    // With `store: false`, OpenAI keeps no copy, and sends its reasoning encrypted for the next request to bring back.
    providerOptions: { openai: { store: false, reasoningEffort } },
  };
}
