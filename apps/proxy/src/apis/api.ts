// What the proxy must know of a provider's API in order to meter it. Each file beside this one describes one API.
import type { Demand } from '@wakeline/domain';
import { z } from 'zod';
import type { ReplyDigest } from '../replies/reply-digest.js';

export type JsonObject = Record<string, unknown>;

export interface MeteredApi {
  /** The name that OpenTelemetry's conventions give the operation. */
  operation: 'chat' | 'generate_content' | 'embeddings';
  /** Throws a `validation` error if a field that bears on the cost is not as the API defines it. */
  readRequest(body: JsonObject): RequestOutline;
  /** Says what a part of a message is, unless it is text. */
  mediaOf?(part: JsonObject): 'image' | 'file' | undefined;
  /** Whether the request has its limit on output only in a field that this upstream may not know. */
  mayIgnoreLimit?(body: JsonObject, upstream: { isOpenAi: boolean }): boolean;
  /** Returns the body with this limit on output tokens. An API that writes nothing has no such limit. */
  withOutputLimit?(body: JsonObject, limit: number, upstream: { isOpenAi: boolean }): JsonObject;
  /** For an API whose streams give their usage only on request. */
  streamUsage?: {
    /** Returns the body with that request, or undefined if the body needs no change. */
    request(body: JsonObject): JsonObject | undefined;
    /** Returns an event as it would be without that request, or undefined if it would not be sent. */
    hideIn: (event: JsonObject) => JsonObject | undefined;
  };
  /** Notes what a whole reply, or one event of a stream, says. */
  readReply(data: JsonObject, digest: ReplyDigest): void;
  /** Where `@pydantic/genai-prices` has the rules for this API's counts of tokens. */
  usageFormat: { provider: string; flavor: string; field: string };
}

/** What a request asks for, whichever API it is in. */
export interface RequestOutline extends Partial<Pick<Demand, 'outputLimit' | 'minOutputLimit' | 'replies'>> {
  /** It is left out if the path names the model. */
  model?: string;
  serviceTier?: string | undefined;
  /** The field of the body that has the messages. */
  messagesField: string;
  /** The most that the provider adds to the prompt, beyond what it adds to any request. */
  addedInputTokens?: number;
  hiddenInput?: string | undefined;
  unbounded?: string | undefined;
}

/** SDKs send null for a field that is not set, so every optional field of a request may be null too. */
export function optional<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> {
  return schema
    .nullish()
    .transform((value) => value ?? undefined)
    .optional();
}

/** Some servers take 0 or a negative number to mean that there is no limit. */
export const OutputLimit = optional(z.int().transform((limit) => (limit > 0 ? limit : undefined)));

export const ReplyCount = optional(z.int().min(1).max(128));

export const TypedObjects = optional(z.array(z.looseObject({ type: optional(z.string()) })));

/** The objects in a field of a reply. A reply is never validated, since the client gets it as it is. */
export function objectsIn(value: unknown): JsonObject[] {
  return [value].flat().filter((item): item is JsonObject => typeof item === 'object' && item !== null);
}
