// The queries about boards, with their inputs and outputs. The registry answers them from its view.
import { z } from 'zod';
import {
  EntityQueryInput,
  entityEventsQuery,
  Id,
  boundedList,
  GetEntityInput,
  pageSchemaOf,
  PageInput,
  CollectionPageInput,
  Time,
} from '../../core/index.js';
import { FailedAttempt } from './attempts.js';
import { BundleContents } from './contents.js';
import { ItemOrAgentName, BundleNumber, CommitHashPrefix } from './inputs.js';
import { BoardSummary, Bundle, Item, ItemState } from './state.js';

/** An item, with the text and the failures that only the view keeps. */
export const BoardItem = Item.extend({
  title: z.string(),
  body: z.string().optional(),
  failure: z.string().nullable().optional().describe('Why the item last came back'),
  failures: z.array(FailedAttempt).optional().describe("Why each of the item's attempts failed, oldest first"),
  failuresLeftOut: z.int().optional().describe("How many earlier failures are only in the board's events"),
  failureLine: z.string().optional().describe('The first line of `failure`'),
  textHash: z.string().describe('A hash of the title and the body'),
  costUsd: z.number().optional().describe("What the item's model calls have cost, under `wakeline work --proxy`"),
});
export type BoardItem = z.infer<typeof BoardItem>;

/** A bundle, with the long texts that only the view keeps. */
export const BoardBundle = Bundle.extend({
  failure: z.string().nullable(),
  waitOutput: z.string().optional().describe('The output of the check that the bundle waits on'),
  contents: BundleContents.optional().describe(
    "The commits and files of the bundle's head, if its bundler listed them",
  ),
});
export type BoardBundle = z.infer<typeof BoardBundle>;

/** Where a commit came from: its item, the agent that landed the item, and the bundle that carried it. */
export const CommitLineage = z.object({
  commit: z.string(),
  item: z.string(),
  title: z.string(),
  agent: z.string(),
  branch: z.string(),
  landed: z.string().describe('The commit that the agent landed'),
  bundledAt: Time,
  bundle: BoardBundle,
});
export type CommitLineage = z.infer<typeof CommitLineage>;

const ListBoardsInput = PageInput.omit({ at: true }).extend({
  commit: CommitHashPrefix.optional().describe('Only boards that have bundled this commit'),
});

const OnlyOpen = z.boolean().optional().describe('Leave out what is closed and tidied');

const ListItemsInput = CollectionPageInput.extend({
  state: z
    .union(
      [ItemState, boundedList(ItemState, ItemState.options.length)],
      `must be one of ${ItemState.options.join(', ')}`,
    )
    .optional()
    .describe('Only items in any of these states'),
  item: z
    .union([ItemOrAgentName, boundedList(ItemOrAgentName, 100)], "must be an item's id, or a list of at most 100")
    .optional()
    .describe('Only the items with these ids'),
  agent: Id.optional().describe('Only items that this agent holds or has landed'),
  unblocker: z.boolean().optional().describe('Only unblockers, or only the other items'),
  open: OnlyOpen,
  brief: z.boolean().optional().describe('Leave out bodies and failures'),
});

const ListBundlesInput = CollectionPageInput.extend({
  open: OnlyOpen,
  bundle: BundleNumber.optional().describe('Only the bundle with this number'),
});

const GetLineageInput = EntityQueryInput.extend({
  commit: CommitHashPrefix.describe("The commit's hash, or a prefix of the hash"),
});

const registryQuery = { role: 'viewer', service: 'registry' } as const;

export const queries = {
  list: {
    ...registryQuery,
    help: 'List boards, in order of id',
    path: '',
    input: ListBoardsInput,
    output: pageSchemaOf(BoardSummary),
  },
  get: { ...registryQuery, help: 'Show one board', path: '/{id}', input: GetEntityInput, output: BoardSummary },
  items: {
    ...registryQuery,
    help: "Show a board's items, oldest first",
    path: '/{id}/items',
    input: ListItemsInput,
    output: pageSchemaOf(BoardItem),
    columns: ['item', 'state', 'agent', 'branch', 'attempts', 'costUsd', 'title', 'failure'],
  },
  bundles: {
    ...registryQuery,
    help: "Show a board's bundles, oldest first",
    path: '/{id}/bundles',
    input: ListBundlesInput,
    output: pageSchemaOf(BoardBundle),
    columns: ['bundle', 'state', 'waitsFor', 'branch', 'pull', 'head', 'waitReason', 'failure'],
  },
  lineage: {
    ...registryQuery,
    help: 'Show the bundle, item and agent of a commit',
    path: '/{id}/lineage',
    input: GetLineageInput,
    output: z.object({ items: z.array(CommitLineage) }),
  },
  events: entityEventsQuery,
} as const;
