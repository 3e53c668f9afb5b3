/** The body of a provider's list of models, as its docs show it. Bedrock has no list at its runtime address. */
export function modelList(provider: string, ids: string[]): object | undefined {
  if (provider === 'bedrock') return undefined;
  if (provider === 'gemini') return { models: ids.map((id) => ({ name: `models/${id}` })) };
  if (provider === 'anthropic') return { data: ids.map((id) => ({ type: 'model', id })), has_more: false };
  return { object: 'list', data: ids.map((id) => ({ object: 'model', id })) };
}
