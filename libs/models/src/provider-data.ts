import type { SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { asName, isObject } from '@wakeline/domain';
import { z } from 'zod';
import type { Chosen } from './chosen.js';

export type Author = Pick<Chosen, 'provider' | 'modelId'>;

/** Signatures, encrypted reasoning and ids, as the provider's library gives and takes them. */
const metadata = z
  .custom<SharedV3ProviderMetadata>((value) => isObject(value) && Object.values(value).every(isObject))
  .optional();

/** A message has the text and the calls already, so these only say where each of them belongs. */
const ReplyPart = z.discriminatedUnion('type', [
  z.object({ type: z.literal('reasoning'), text: z.string(), inTags: z.boolean().optional(), metadata }),
  z.object({ type: z.literal('text'), length: z.int(), metadata }),
  z.object({ type: z.literal('call'), id: z.string(), metadata }),
]);
export type ReplyPart = z.infer<typeof ReplyPart>;

const ProviderData = z.object({ provider: z.string(), model: z.string(), parts: z.array(ReplyPart) });

/** A message's `providerData`. A reply of plain text needs none. */
export function writeProviderData({ provider, modelId }: Author, parts: ReplyPart[]): string | undefined {
  if (parts.every((part) => part.type === 'text' && !part.metadata)) return undefined;
  return JSON.stringify({ provider, model: asName(modelId), parts });
}

/** The parts of a stored reply, if this model wrote it. Any other would refuse its signatures, or must not see them. */
export function readProviderData(author: Author, stored: string): ReplyPart[] | undefined {
  const { data } = ProviderData.safeParse(jsonObjectIn(stored));
  return data?.provider === author.provider && data.model === asName(author.modelId) ? data.parts : undefined;
}

export function jsonObjectIn(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
