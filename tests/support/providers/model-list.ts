/** A provider's list of its models, as its docs show it. Bedrock has none at the address where it answers. */
export function modelList(provider: string, ids: string[]): object | undefined {
  if (provider === 'bedrock') return undefined;
  if (provider === 'gemini') return { models: ids.map((id) => ({ name: `models/${id}` })) };
  if (provider === 'anthropic') return { data: ids.map((id) => ({ type: 'model', id })), has_more: false };
  return { object: 'list', data: ids.map((id) => ({ object: 'model', id })) };
}
