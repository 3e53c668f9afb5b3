import { PROXY_BASE_PATHS } from '@wakeline/domain';

/** Sends one prompt through the model proxy at `origin`, in OpenAI's format, and returns the whole answer. */
export async function callModel(
  origin: string,
  key: string,
  prompt: string,
): Promise<{ status: number; text: string; call: string | null }> {
  const response = await fetch(`${origin}${PROXY_BASE_PATHS.openai}/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: prompt }] }),
  });
  return { status: response.status, text: await response.text(), call: response.headers.get('wakeline-call') };
}
