import { z } from 'zod';
import { BlobRef } from './content.js';
import { Id } from './ids.js';
import { LIMITS } from './limits.js';
import type { DomainReader, ServiceName } from './reader.js';
import type { RequiredRole } from './roles.js';
import { intBetween, Name, Position } from './schemas.js';

/**
 * The declaration of one query: a request to read, which changes no entity. The query's subject, route, SDK method and
 * CLI verb are generated from the declaration. The rest of this file has the inputs and outputs that queries share.
 */
export interface Query {
  help: string;
  role: RequiredRole;
  /** `POST` for a query that starts some work, such as a rebuild. Other queries use `GET`. */
  method?: 'POST';
  /** The HTTP route below the kind's own route. `{id}` stands for the input's `id`. */
  path: string;
  /** The service that answers the query. */
  service: ServiceName;
  input: z.ZodType;
  output: z.ZodType;
  /** Set if the query reads a history of events, which the gateway can also serve as a live stream or an export. */
  live?: true;
  /** Set if the answer is a whole file, which the gateway and the SDK assemble from pages. */
  download?: true;
  /** Set if the answer may have blob references, which the gateway and the SDK replace with the blobs' texts. */
  blobs?: true;
  /** For a page of one of an entity's collections: the fields that the CLI shows in a table. */
  columns?: readonly string[];
  /** For a list that takes `at`: whether an entity's summary passes the input's filters. */
  matches?(summary: unknown, input: unknown): boolean;
  /** For a query of lifecycle's: computes the answer from the log. A plain `get` or `list` needs none. */
  answer?(input: unknown, reader: DomainReader, nowMs: number): Promise<object>;
}

/** One page of a list. Pass `next` as `cursor` to get the next page. Only a `next` of null ends the list. */
export interface Page<Item> {
  items: Item[];
  /** The cursor of the next page, or null on the last page. */
  next: string | null;
}

export function pageSchemaOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> {
  return z.object({
    items: z.array(item),
    next: z.string().nullable().describe('The cursor of the next page. Only null ends the list'),
  });
}

const ZONED_TIME_HINT = 'a time with a zone, such as 2026-01-31T09:30:00Z';

export const ZonedTime = z.iso.datetime({ offset: true, error: `must be ${ZONED_TIME_HINT}` });

/** The input field `at`, which asks for the state at a point in the past. */
const PointInHistory = z
  .union(
    [
      z.int().min(0, 'must be a position, which is 0 or more'),
      z.iso.datetime({ offset: true, error: `must be a position, or ${ZONED_TIME_HINT}` }),
    ],
    `must be a position, or ${ZONED_TIME_HINT}`,
  )
  .optional()
  .describe('As it was at this position or time');

/** The input that every query takes. `minPosition` lets a caller read its own writes. */
export const QueryInput = z.strictObject({
  minPosition: Position.optional().describe('Wait until the view has reached this position'),
});

/** The input of a query about one entity. */
export const EntityQueryInput = QueryInput.extend({ id: Id });

/** The input of every kind's `get`. */
export const GetEntityInput = EntityQueryInput.extend({ at: PointInHistory });

/** The input of a query that answers in pages. */
export const PageInput = QueryInput.extend({
  limit: intBetween(1, LIMITS.pageItems).default(100).describe('The maximum number of items on a page'),
  cursor: Name.optional().describe('The `next` of the previous page'),
  at: PointInHistory,
});

/** The input of a query for a page of one of an entity's collections, such as a run's trace. */
export const CollectionPageInput = PageInput.omit({ at: true }).extend({
  id: Id,
  newestFirst: z.boolean().optional().describe('Page backwards from the newest'),
});

export const ReadBlobInput = EntityQueryInput.extend({
  digest: BlobRef.shape.digest.describe("The blob's digest, as a message or an event gives it"),
  offset: Position.default(0).describe('The byte of the blob to begin at'),
});

/** The answer to a query that reads a blob. */
export const BlobPart = z.object({
  base64: z.string(),
  next: z.int().nullable().describe('The offset of the next part'),
});
