import { z } from 'zod';
import { addressOf, keyOf, type Connection, type RemoteProvider } from './clients.js';
import { providerFetch } from './provider-fetch.js';

/** Ollama gives null while it has no model. */
const ById = z.object({ data: z.array(z.object({ id: z.string() })).nullable() });
const ByName = z.object({ models: z.array(z.object({ name: z.string() })) });

/** The ids of the provider's models. Nothing if it has no such list, or refuses it. Asking costs no tokens. */
export async function listModels(
  provider: RemoteProvider,
  connection: Connection,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const get = async (path: string, headers: Record<string, string>): Promise<unknown> => {
    const response = await providerFetch(addressOf(provider, connection) + path, { headers, signal });
    // A refusal or a web page is no list. The caller then makes another request, whose error says what is wrong.
    return response.json().catch(() => undefined);
  };
  const key = keyOf(provider, connection);

  switch (provider) {
    case 'bedrock':
      // Its list is at another address, and needs other permissions.
      return undefined;
    case 'gemini': {
      const list = ByName.safeParse(await get('/models?pageSize=1000', { 'x-goog-api-key': key }));
      return list.data?.models.map(({ name }) => name.replace(/^models\//, ''));
    }
    case 'anthropic':
      return idsIn(await get('/models?limit=1000', { 'x-api-key': key, 'anthropic-version': '2023-06-01' }));
    case 'openai':
    case 'openai-compatible':
      return idsIn(await get('/models', key ? { authorization: `Bearer ${key}` } : {}));
  }
}

function idsIn(body: unknown): string[] | undefined {
  const list = ById.safeParse(body);
  return list.success ? (list.data.data ?? []).map(({ id }) => id) : undefined;
}

/** Ollama lists `qwen3` as `qwen3:latest`, and Anthropic lists an alias with a date after it. */
export function isListed(model: string, models: readonly string[]): boolean {
  const id = model.replace(/^models\//, '');
  return models.some((listed) => listed === model || listed === id || listed.replace(/(:latest|-\d{8})$/, '') === id);
}
