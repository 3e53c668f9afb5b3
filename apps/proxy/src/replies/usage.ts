import type { Usage as LibraryUsage } from '@pydantic/genai-prices';
import type { Demand, Usage } from '@wakeline/domain';
import { countOf, loadPriceLibrary } from '@wakeline/models';
import type { MeteredApi } from '../apis/api.js';
import type { ReplyDigest } from './reply-digest.js';

const MAX_WEB_SEARCHES = 10_000;

/** What a reply has used, by its provider's final counts, or else as well as it can be estimated. */
export async function usageOf(
  api: MeteredApi,
  digest: ReplyDigest,
  demand: Demand,
): Promise<{ usage: Usage; estimated: true | undefined }> {
  const counts = await readCounts(api, digest);
  const inputTokens = countOf(counts.input_tokens);
  const isFinal = digest.isUsageFinal && inputTokens !== undefined;

  // Some servers count reasoning only in their total.
  const restOfTotal = (countOf(digest.usage?.total_tokens) ?? 0) - (inputTokens ?? Infinity);
  const outputTokens = Math.max(
    countOf(counts.output_tokens) ?? 0,
    restOfTotal,
    isFinal ? 0 : digest.estimatedOutputTokens,
  );
  const partOf = (name: string): number | undefined => countOf(counts[name]) || undefined;
  const usage = {
    inputTokens: isFinal ? inputTokens : inputTokens || demand.estimatedInputTokens,
    cachedTokens: partOf('cache_read_tokens'),
    cacheWriteTokens: partOf('cache_write_tokens'),
    cacheWrite1hTokens: partOf('cache_write_1h_tokens'),
    audioInputTokens: partOf('input_audio_tokens'),
    outputTokens: countOf(outputTokens) ?? 0,
    reasoningTokens: partOf('output_reasoning_tokens'),
    audioOutputTokens: partOf('output_audio_tokens'),
    imageOutputTokens: partOf('output_image_tokens'),
    webSearches: Math.min(partOf('web_searches') ?? digest.webSearches, MAX_WEB_SEARCHES) || undefined,
  };
  return { usage, estimated: isFinal ? undefined : true };
}

async function readCounts({ usageFormat }: MeteredApi, { usage }: ReplyDigest): Promise<LibraryUsage> {
  const { extractUsage, findProvider } = await loadPriceLibrary();
  const provider = findProvider({ providerId: usageFormat.provider });
  if (!usage || !provider) return {};
  try {
    return extractUsage(provider, { [usageFormat.field]: usage }, usageFormat.flavor).usage;
  } catch {
    // The library throws if a count that the API promises is missing. The call is then recorded as an estimate.
    return {};
  }
}
