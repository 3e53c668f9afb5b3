import { z } from 'zod';
import { addsLease, defineKind, fact, Held, inputHash, leaseOf, type Asker } from '../../core/index.js';
import { readAgent } from '../agent/facts.js';
import { workersHeld } from '../system/facts.js';
import {
  ClaimBoardInput,
  CloseBundleInput,
  CreateBundleInput,
  RaiseNoticeInput,
  RecallItemInput,
  ReviseBundleInput,
  TidyBoardInput,
} from './bundler-inputs.js';
import { landItem, popItem, releaseItem, reportProgress } from './decisions/assignments.js';
import { claimBoard, closeBundle, createBundle, recallItem, reviseBundle, tidyBoard } from './decisions/bundler.js';
import { addItem, editItem, removeItem, unparkItem } from './decisions/items.js';
import { approveBundle, flushBoard, rejectBundle } from './decisions/reviews.js';
import { configureBoard, createBoard, createExistingBoard } from './decisions/settings.js';
import { diagnose } from './diagnose.js';
import { events, type BoardChange } from './events.js';
import { fold } from './fold.js';
import {
  AddItemInput,
  ApproveBundleInput,
  ConfigureBoardInput,
  CreateBoardInput,
  DismissNoticeInput,
  EditItemInput,
  PopItemInput,
  RejectBundleInput,
  ReleaseItemInput,
  RemoveItemInput,
  ReportCommitInput,
  ReportRemoteInput,
  UnparkItemInput,
} from './inputs.js';
import { narrate } from './narrate.js';
import { PopReply, popReplyOf } from './pop-reply.js';
import { queries } from './queries.js';
import { dismissNotice, raiseNotice, reportRemote } from './remote.js';
import { BoardSummary, type BoardRecord } from './state.js';
import { summarize } from './summary.js';

export { BoardBundle, BoardItem, Lineage } from './queries.js';

/** A board has one bundler at a time, which holds this lease. */
const bundlerLease = leaseOf<BoardRecord, BoardChange>({
  grantedBy: 'claimed',
  end: (_board, trigger) => ({ name: 'resigned', data: { trigger } }),
});

/**
 * The agent that asks for an item, if that agent is registered. The fact is read as the command arrives, because on a
 * busy board a read in the command's own turn would hold up the commands behind it.
 */
const registeredAgent = fact(
  ({ input }: Asker<unknown, { agent: string }>, reader) => readAgent(reader, input.agent),
  'on-arrival',
);

/**
 * The kind `board`: one git repository's queue of work for coding agents. An agent pops an item, works on it, and lands
 * it. A bundler then checks and merges landed items in bundles. A whole board is one entity, so no race can give an
 * item two agents, or an agent two items.
 */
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
  lease: bundlerLease,
  view: { service: 'registry' },
  commands: {
    // The board and its queue. The bundler changes items too, as it follows a forge's issues.
    create: {
      role: 'operator',
      help: 'Create a board',
      input: CreateBoardInput,
      create: createBoard,
      decide: createExistingBoard,
    },
    configure: {
      role: 'operator',
      help: "Change a board's settings",
      input: ConfigureBoardInput,
      decide: configureBoard,
    },
    add: { role: 'runner', help: 'Add an item', input: AddItemInput, facts: { inputHash }, decide: addItem },
    edit: { role: 'runner', help: 'Change an item', input: EditItemInput, decide: editItem },
    remove: {
      role: 'runner',
      help: 'Take an item off the board; its branches stay',
      input: RemoveItemInput,
      decide: removeItem,
    },
    unpark: {
      role: 'operator',
      help: 'Give a parked item three more attempts',
      input: UnparkItemInput,
      decide: unparkItem,
    },

    // A coding agent's commands.
    pop: {
      role: 'agent',
      help: "Give an agent the next item; `wakeline pop` creates the item's branch too",
      input: PopItemInput,
      facts: { registeredAgent },
      decide: popItem,
      adds: { schema: PopReply, of: popReplyOf },
    },
    progress: {
      role: 'agent',
      help: 'Report a commit of an item that the agent holds',
      input: ReportCommitInput,
      decide: reportProgress,
    },
    land: {
      role: 'agent',
      help: 'Record pushed work, and free its agent; `wakeline land` pushes too',
      input: ReportCommitInput,
      decide: landItem,
    },
    release: {
      role: 'agent',
      help: 'Give an item back, and free its agent',
      input: ReleaseItemInput,
      decide: releaseItem,
    },
    remote: {
      role: 'agent',
      help: 'For an agent: report whether its machine can reach the remote',
      input: ReportRemoteInput,
      decide: reportRemote,
    },

    // A person's commands for bundles and notices.
    flush: {
      role: 'operator',
      help: 'Have all landed items bundled now',
      input: z.strictObject({}),
      decide: flushBoard,
    },
    approve: {
      role: 'operator',
      help: 'On plain git: let a bundle merge, as long as its own changes stay the same',
      input: ApproveBundleInput,
      decide: approveBundle,
    },
    reject: {
      role: 'operator',
      help: "On plain git: give a bundle's items back to the agents, at the cost of an attempt each",
      input: RejectBundleInput,
      decide: rejectBundle,
    },
    dismiss: { role: 'runner', help: 'Take a notice down', input: DismissNoticeInput, decide: dismissNotice },

    // The bundler's commands.
    claim: {
      role: 'runner',
      help: "For a bundler: take the board's lease",
      input: ClaimBoardInput,
      facts: { workersHeld },
      decide: claimBoard,
      adds: addsLease,
    },
    heartbeat: { role: 'runner', help: 'For a bundler: keep the lease', input: Held, decide: bundlerLease.heartbeat },
    resign: { role: 'runner', help: 'For a bundler: give up the lease', input: Held, decide: bundlerLease.release },
    bundle: {
      role: 'runner',
      help: 'For a bundler: record a bundle, before it is pushed',
      input: CreateBundleInput,
      decide: bundlerLease.whileHeld(createBundle),
    },
    revise: {
      role: 'runner',
      help: "For a bundler: record a bundle's head, pull request or wait",
      input: ReviseBundleInput,
      decide: bundlerLease.whileHeld(reviseBundle),
    },
    close: {
      role: 'runner',
      help: 'For a bundler: record how a bundle ended',
      input: CloseBundleInput,
      decide: bundlerLease.whileHeld(closeBundle),
    },
    recall: {
      role: 'runner',
      help: 'For a bundler: make an item ready again',
      input: RecallItemInput,
      decide: bundlerLease.whileHeld(recallItem),
    },
    tidy: {
      role: 'runner',
      help: 'For a bundler: report that a closed item or bundle has nothing left to close or delete',
      input: TidyBoardInput,
      decide: bundlerLease.whileHeld(tidyBoard),
    },
    raise: {
      role: 'runner',
      help: 'For a bundler: put up a notice',
      input: RaiseNoticeInput,
      decide: bundlerLease.whileHeld(raiseNotice),
    },
  },
  queries,
});
