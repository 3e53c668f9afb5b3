import { z } from 'zod';
import { apiKeyOf, baseUrlOf, type ProviderConnection, type RemoteProvider } from '../providers/connection.js';
import { providerFetch } from '../providers/provider-fetch.js';

/** The list as OpenAI and Anthropic give it. Ollama gives null while it has no model. */
const ModelList = z.object({ data: z.array(z.object({ id: z.string() })).nullable() });
const GeminiModelList = z.object({ models: z.array(z.object({ name: z.string() })) });

const GEMINI_PREFIX = /^models\//;
/** Ollama lists `qwen3` as `qwen3:latest`, and Anthropic lists an alias with a date after it. */
const VERSION_SUFFIX = /(:latest|-\d{8})$/;

/**
 * Requests the ids of a provider's models, which costs no model tokens. Returns `undefined` if the provider has no such
 * list, or refuses the request.
 */
export async function listModels(
  provider: RemoteProvider,
  connection: ProviderConnection,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const getJson = async (path: string, headers: Record<string, string>): Promise<unknown> => {
    const response = await providerFetch(baseUrlOf(provider, connection) + path, { headers, signal });
    // A refusal or a web page counts as no list. The caller then makes another request, whose error says what is wrong.
    return response.json().catch(() => undefined);
  };
  const key = apiKeyOf(provider, connection);

  switch (provider) {
    case 'bedrock':
      // Bedrock's list is at another address, and needs other permissions.
      return undefined;
    case 'gemini':
      return parseGeminiModelIds(await getJson('/models?pageSize=1000', { 'x-goog-api-key': key }));
    case 'anthropic':
      return parseModelIds(
        await getJson('/models?limit=1000', { 'x-api-key': key, 'anthropic-version': '2023-06-01' }),
      );
    case 'openai':
    case 'openai-compatible':
      return parseModelIds(await getJson('/models', key ? { authorization: `Bearer ${key}` } : {}));
  }
}

/** Whether a model is among the listed ids, allowing for the prefixes and suffixes that providers add. */
export function isModelListed(modelId: string, listedIds: readonly string[]): boolean {
  const bareId = modelId.replace(GEMINI_PREFIX, '');
  return listedIds.some((id) => id === modelId || id === bareId || id.replace(VERSION_SUFFIX, '') === bareId);
}

function parseModelIds(body: unknown): string[] | undefined {
  const list = ModelList.safeParse(body);
  if (!list.success) return undefined;

  const models = list.data.data ?? [];
  return models.map(({ id }) => id);
}

function parseGeminiModelIds(body: unknown): string[] | undefined {
  const list = GeminiModelList.safeParse(body);
  return list.data?.models.map(({ name }) => name.replace(GEMINI_PREFIX, ''));
}
