// Reasoning models need their earlier reasoning and signatures back in later requests. A stored reply keeps these as
// JSON in its field `providerData`, so that any worker can continue the conversation. This file writes and reads that
// field.
import type { SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { toValidName, isObject } from '@wakeline/domain';
import { z } from 'zod';
import type { ModelIdentity } from '../selection/chosen-model.js';
import { parseJsonObject } from './parse-json-object.js';

/** Signatures, encrypted reasoning and ids, in the form that the provider's library gives and takes. */
const PartMetadata = z
  .custom<SharedV3ProviderMetadata>((value) => isObject(value) && Object.values(value).every(isObject))
  .optional();

/**
 * One part of a reply. The stored message already has the text and the tool calls, so a `text` or `call` part only
 * marks their place in the order. `inTags` marks reasoning that came as text in `<think>` tags.
 */
const ReplyPart = z.discriminatedUnion('type', [
  z.object({ type: z.literal('reasoning'), text: z.string(), inTags: z.boolean().optional(), metadata: PartMetadata }),
  z.object({ type: z.literal('text'), length: z.int(), metadata: PartMetadata }),
  z.object({ type: z.literal('call'), id: z.string(), metadata: PartMetadata }),
]);
export type ReplyPart = z.infer<typeof ReplyPart>;

const ProviderData = z.object({ provider: z.string(), model: z.string(), parts: z.array(ReplyPart) });

/** Serializes a reply's parts, with the model that wrote them. A reply of plain text needs no `providerData`. */
export function writeProviderData({ provider, modelId }: ModelIdentity, parts: ReplyPart[]): string | undefined {
  if (parts.every((part) => part.type === 'text' && !part.metadata)) return undefined;
  return JSON.stringify({ provider, model: toValidName(modelId), parts });
}

/**
 * Returns the parts of a stored reply, but only to the model that wrote them. Any other model would refuse their
 * signatures, or must not see them.
 */
export function readProviderData({ provider, modelId }: ModelIdentity, providerData: string): ReplyPart[] | undefined {
  const { data } = ProviderData.safeParse(parseJsonObject(providerData));
  const isSameModel = data?.provider === provider && data.model === toValidName(modelId);
  return isSameModel ? data.parts : undefined;
}
