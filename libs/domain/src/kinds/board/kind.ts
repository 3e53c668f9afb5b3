import { z } from 'zod';
import {
  addsLease,
  defineKind,
  entityEvents,
  fact,
  Held,
  inputHash,
  leaseOf,
  One,
  page,
  Time,
} from '../../core/index.js';
import type { Asker, CommandResult } from '../../core/index.js';
import { readAgent } from '../agent/facts.js';
import { workersHeld } from '../system/facts.js';
import { FailedAttempt } from './attempts.js';
import { approve, bundle, claim, close, dismiss, flush, raise, recall, reject, revise, tidy } from './bundles.js';
import { BundleContents } from './contents.js';
import { diagnose } from './diagnose.js';
import { events, type BoardChange } from './events.js';
import { fold } from './fold.js';
import { Add, Approve, BoardFilter, BundleFilter, Claim, Close, Configure, Create, Dismiss, Edit } from './inputs.js';
import {
  ItemFilter,
  MakeBundle,
  OfCommit,
  OneItem,
  Pop,
  Raise,
  Recall,
  Reject,
  Release,
  RemoteStatus,
  Remove,
  Report,
  Revise,
  Tidy,
} from './inputs.js';
import {
  add,
  configure,
  create,
  createAgain,
  edit,
  heldBy,
  land,
  openItem,
  pop,
  progress,
  release,
  remove,
  unpark,
} from './items.js';
import { narrate } from './narrate.js';
import { reportRemote } from './remote.js';
import { BoardSummary, Bundle, Item, type BoardRecord } from './state.js';
import { summarize } from './summary.js';

export const BoardItem = Item.extend({
  title: z.string(),
  body: z.string().optional(),
  failure: z.string().nullable().optional().describe('Why it last came back'),
  failures: z.array(FailedAttempt).optional().describe('Why each of its attempts failed, oldest first'),
  failuresLeftOut: z.int().optional().describe('How many earlier failures only its events have'),
  failureLine: z.string().optional().describe('The first line of `failure`'),
  textHash: z.string().describe('Of its title and body'),
});
export type BoardItem = z.infer<typeof BoardItem>;

export const BoardBundle = Bundle.extend({
  failure: z.string().nullable(),
  waitOutput: z.string().optional().describe('The output of the check that it waits on'),
  contents: BundleContents.optional().describe('The commits and files of its head, if its bundler listed them'),
});
export type BoardBundle = z.infer<typeof BoardBundle>;

/** How a commit came to be in a bundle. */
export const Lineage = z.object({
  commit: z.string(),
  item: z.string(),
  title: z.string(),
  agent: z.string(),
  branch: z.string(),
  landed: z.string().describe('The commit that the agent landed'),
  bundledAt: Time,
  bundle: BoardBundle,
});
export type Lineage = z.infer<typeof Lineage>;

const lease = leaseOf<BoardRecord, BoardChange>({
  grantedBy: 'claimed',
  end: (_, trigger) => ({ name: 'resigned', data: { trigger } }),
});

/** The agent that would take an item. On a busy board, reading it in its command's turn would hold up the queue. */
const taker = fact(
  ({ input }: Asker<unknown, { agent: string }>, reader) => readAgent(reader, input.agent),
  'on-arrival',
);

const user = { role: 'operator' } as const;
const agent = { role: 'agent' } as const;
const bundler = { role: 'runner' } as const;
const read = { role: 'viewer', service: 'registry' } as const;

export const board = defineKind({
  name: 'board',
  plural: 'boards',
  help: "A repository's queue of work, and its agents",
  events,
  opensWith: 'created',
  foldVersion: 4,
  fold,
  summary: BoardSummary,
  summarize,
  columns: ['id', 'forge', 'ready', 'assigned', 'working', 'landed', 'bundled', 'merged', 'parked', 'notices'],
  decisive: [
    'created',
    'assigned',
    'landed',
    'returned',
    'bundled',
    'merged',
    'split',
    'rejected',
    'raised',
    'flagged',
  ],
  narrate,
  diagnose,
  lease,
  view: { service: 'registry' },
  commands: {
    create: { ...user, help: 'Make a board', input: Create, create, decide: createAgain },
    configure: { ...user, help: 'Change its settings', input: Configure, decide: configure },
    add: { ...bundler, help: 'Add an item', input: Add, facts: { inputHash }, decide: add },
    edit: { ...bundler, help: 'Change an item', input: Edit, decide: edit },
    remove: { ...bundler, help: 'Take an item off the board; its branches stay', input: Remove, decide: remove },
    unpark: { ...user, help: 'Give a parked item three more attempts', input: OneItem, decide: unpark },
    pop: {
      ...agent,
      help: 'Give an agent the next item; `wakeline pop` makes its branch too',
      input: Pop,
      facts: { taker },
      decide: pop,
      adds: {
        schema: z.object({
          item: z.string().nullable().describe('Null if none is ready'),
          branch: z.string().nullable(),
          commit: z.string().nullable().describe('Where earlier attempts have left it'),
          added: z.int().nullable().describe('Tells it from earlier items with its id'),
          attempts: z.int().describe('How many of its attempts have failed'),
          assignment: z.int().nullable().describe('To be sent with `progress`, `land` and `release`'),
        }),
        // From the event, so that a repeat that comes late is never given a later item.
        of({ state, event, input }: CommandResult<BoardRecord, z.output<typeof Pop>>) {
          const held = heldBy(state, input.agent);
          const { item = null, branch = null } = event?.data ?? held ?? {};
          const assignment = event?.revision ?? held?.assignment ?? null;
          const { commit = null, added = null, attempts = 0 } = openItem(state, item as string) ?? {};
          return { item, branch, commit, added, attempts, assignment };
        },
      },
    },
    progress: { ...agent, help: 'Report a commit of an item that the agent holds', input: Report, decide: progress },
    land: {
      ...agent,
      help: 'Record pushed work, and free its agent; `wakeline land` pushes too',
      input: Report,
      decide: land,
    },
    release: { ...agent, help: 'Give an item back, and free its agent', input: Release, decide: release },
    remote: {
      ...agent,
      help: 'For an agent: say whether its machine can reach the remote',
      input: RemoteStatus,
      decide: reportRemote,
    },
    flush: { ...user, help: 'Have all that has landed bundled now', input: z.strictObject({}), decide: flush },
    approve: {
      ...user,
      help: 'On plain git: let a bundle merge, as long as its own changes stay the same',
      input: Approve,
      decide: approve,
    },
    reject: {
      ...user,
      help: "On plain git: give a bundle's items back to the agents, at the cost of an attempt each",
      input: Reject,
      decide: reject,
    },
    dismiss: { ...bundler, help: 'Take a notice down', input: Dismiss, decide: dismiss },
    claim: {
      ...bundler,
      help: "For a bundler: take the board's lease",
      input: Claim,
      facts: { workersHeld },
      decide: claim,
      adds: addsLease,
    },
    heartbeat: {
      ...bundler,
      help: 'For a bundler: keep the lease',
      input: Held,
      decide: lease.heartbeat,
    },
    resign: {
      ...bundler,
      help: 'For a bundler: give up the lease',
      input: Held,
      decide: lease.release,
    },
    bundle: {
      ...bundler,
      help: 'For a bundler: record a bundle, before it is pushed',
      input: MakeBundle,
      decide: lease.whileHeld(bundle),
    },
    revise: {
      ...bundler,
      help: "For a bundler: record a bundle's head, pull request or wait",
      input: Revise,
      decide: lease.whileHeld(revise),
    },
    close: {
      ...bundler,
      help: 'For a bundler: record how a bundle ended',
      input: Close,
      decide: lease.whileHeld(close),
    },
    recall: {
      ...bundler,
      help: 'For a bundler: make an item ready again',
      input: Recall,
      decide: lease.whileHeld(recall),
    },
    tidy: {
      ...bundler,
      help: 'For a bundler: say that nothing is left to close or delete',
      input: Tidy,
      decide: lease.whileHeld(tidy),
    },
    raise: { ...bundler, help: 'For a bundler: put up a notice', input: Raise, decide: lease.whileHeld(raise) },
  },
  queries: {
    list: { ...read, help: 'List boards, in order of id', path: '', input: BoardFilter, output: page(BoardSummary) },
    get: { ...read, help: 'Show one board', path: '/{id}', input: One, output: BoardSummary },
    items: {
      ...read,
      help: 'Show its items, oldest first',
      path: '/{id}/items',
      input: ItemFilter,
      output: page(BoardItem),
      columns: ['item', 'state', 'agent', 'branch', 'attempts', 'title', 'failure'],
    },
    bundles: {
      ...read,
      help: 'Show its bundles, oldest first',
      path: '/{id}/bundles',
      input: BundleFilter,
      output: page(BoardBundle),
      columns: ['bundle', 'state', 'waitsFor', 'branch', 'pull', 'head', 'waitReason', 'failure'],
    },
    lineage: {
      ...read,
      help: 'Show the bundle, item and agent of a commit',
      path: '/{id}/lineage',
      input: OfCommit,
      output: z.object({ items: z.array(Lineage) }),
    },
    events: entityEvents,
  },
});
