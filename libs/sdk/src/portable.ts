// The public API that both `wakeline` and `wakeline/browser` export. Nothing that it imports may need Node.
export {
  AGENT_STATES,
  eventTypesOf,
  holdersOf,
  ITEM_STATES,
  KIND_NAMES,
  LifecycleTransitionError,
  NEXT_STATES,
  rolesFor,
} from '@wakeline/domain';
export { ORDERS, ownPool, PHASES, PROVIDERS, traceIn, VIEWS, WakelineError } from '@wakeline/domain';
export { textIn } from './encoding.js';
export { EMBEDDING_PROVIDERS, REASONING_EFFORTS, type Validation } from '@wakeline/domain';
export type {
  AgentState,
  AgentSummary,
  BlobRef,
  Blueprint,
  BlueprintSummary,
  BoardBundle,
  BoardItem,
  BoardSummary,
  BudgetStatus,
  BudgetSummary,
  CallSummary,
  Capability,
  CloudEvent,
  ConversationSummary,
  ErrorCode,
  FeedbackSummary,
  HistoryItem,
  Identity,
  MemorySummary,
  Message,
  OrderVerb,
  Page,
  Permission,
  PersonaSummary,
  Phase,
  Piece,
  PriceSummary,
  Problem,
  ProjectStage,
  ProjectSummary,
  RetentionPreview,
  RetentionSummary,
  Role,
  RunData,
  RunEventName,
  RunSummary,
  ScheduleSummary,
  SettingsSummary,
  SpendRow,
  StorageUsage,
  StreamItem,
  TokenSummary,
  TraceEntry,
  TranscriptSummary,
  Turn,
  ViewStatus,
  WaitEntry,
} from '@wakeline/domain';
export { durationTextOf, stringifyWithLiterals, whyCut, withLiterals } from '@wakeline/domain';
export { formatUsd, SPEND_GROUPS, spendAsCsv } from '@wakeline/domain';
export { describeGrowth, formatBytes, KINDS_WITH_RETENTION } from '@wakeline/domain';
export { readActivity, type ActivityEntry, type ActivityOptions } from './audit/activity.js';
export { readMessagesOfCall } from './audit/call-messages.js';
export { boardAt, type BoardContents } from './audit/board-at.js';
export { causesOf, why } from './audit/causes.js';
export { agentAfter, narrate, subjectOf } from './audit/events.js';
export { exportEvents } from './audit/export-events.js';
export { blobReader } from './client/blob-reader.js';
export type { CallOptions, CommandOptions, Reply } from './client/api.js';
export { latestPosition, pages, readAll } from './client/pages.js';
export type { TokenSource } from './client/token.js';
export type { FollowFilter } from './client/transport.js';
export type { ImportOptions, ImportReport } from './import/import.js';
export type { RunFiles } from './runs/run-files.js';
