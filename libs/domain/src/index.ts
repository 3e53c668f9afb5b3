export * from './access.js';
export { WhenCutOff } from './kinds/agent/events.js';
export * from './kinds/agent/inputs.js';
export * from './kinds/agent/ownership.js';
export { AgentSummary, uptimeMs, type AgentRecord, type LostHolder } from './kinds/agent/state.js';
export * from './kinds/agent/states.js';
export { whySuccessorWaits } from './kinds/agent/succession.js';
export * from './kinds/agent/tags.js';
export * from './protocol/nats-reply.js';
export * from './kinds/blueprint/definition.js';
export type { BlueprintChange, BlueprintVersion } from './kinds/blueprint/events.js';
export { BlueprintSummary } from './kinds/blueprint/state.js';
export * from './kinds/blueprint/json-schema.js';
export * from './kinds/blueprint/literal.js';
export * from './kinds/blueprint/references.js';
export { LocalSkill, Policy } from './kinds/blueprint/skills.js';
export * from './kinds/blueprint/split-programs.js';
export * from './kinds/blueprint/steps.js';
export * from './kinds/blueprint/templates.js';
export { latestFailures, type FailedAttempt } from './kinds/board/attempts.js';
export { isApproved, stuckAfterMs } from './kinds/board/bundles.js';
export type { BundleContents } from './kinds/board/contents.js';
export type { BoardChange, BoardData, Notice, WaitsFor } from './kinds/board/events.js';
export { revisedBundle } from './kinds/board/fold.js';
export { BoardName } from './kinds/board/inputs.js';
export { branchFor, nextItem } from './kinds/board/items.js';
export * from './kinds/board/kind.js';
export { isSameNotice } from './kinds/board/remote.js';
export { agentNotices } from './kinds/board/notices.js';
export * from './kinds/board/served.js';
export {
  BOARD_LIMITS,
  BoardSummary,
  bundleTimeMs,
  ITEM_STATES,
  isAmended,
  NOTICE_KINDS,
  isClosed,
  isHeld,
  itemOf,
  itemTextHash,
} from './kinds/board/state.js';
export type { BoardNotice, BoardRecord, ItemState } from './kinds/board/state.js';
export { MERGE_BUCKETS_SECONDS } from './kinds/board/totals.js';
export * from './catalogue.js';
export * from './core/index.js';
export * from './kinds/index.js';
export { Mode, type ConversationChange, type Outcome } from './kinds/conversation/events.js';
export * from './kinds/conversation/export.js';
export { SPENT } from './kinds/conversation/budget.js';
export * from './kinds/conversation/failures.js';
export {
  CONVERSATION_LIMITS,
  MessageDetails,
  readImage,
  type ConversationFilter,
} from './kinds/conversation/inputs.js';
export * from './kinds/conversation/kind.js';
export * from './kinds/conversation/messages.js';
export { dayOf, hourOf, stateOf, type ConversationRecord } from './kinds/conversation/state.js';
export * from './kinds/conversation/stream.js';
export { ConversationSummary, type OpenCall } from './kinds/conversation/summary.js';
export * from './kinds/conversation/title.js';
export * from './kinds/conversation/toolbox.js';
export * from './kinds/conversation/tools.js';
export { v2Message } from './kinds/conversation/v2.js';
export * from './kinds/denial/kind.js';
export * from './protocol/exact-json.js';
export { FeedbackSummary, type FeedbackRecord } from './kinds/feedback/state.js';
export * from './protocol/headers.js';
export * from './protocol/loopback.js';
export type { MemoryChange } from './kinds/memory/events.js';
export { MEMORY_CHARS, MemoryFilter } from './kinds/memory/inputs.js';
export { MemorySummary, type MemoryRecord } from './kinds/memory/state.js';
export * from './kinds/memory/vectors.js';
export * from './protocol/json-numbers.js';
export * from './protocol/reply-json.js';
export * from './protocol/nats-options.js';
export * from './operations.js';
export { PersonaSummary, promptOf, type PersonaRecord } from './kinds/persona/state.js';
export type { ProjectRecord } from './kinds/project/state.js';
export { ProjectStage, ProjectSummary, showStage } from './kinds/project/summary.js';
export {
  Reflected,
  WATCHED_FIELDS,
  type Attempted,
  type Called,
  type Failure,
  type Provenance,
} from './kinds/run/events.js';
export type { RunChange, RunData, RunEventName } from './kinds/run/events.js';
export type { Start } from './kinds/run/inputs.js';
export { narrateRun } from './kinds/run/narrate.js';
export * from './kinds/run/own-pool.js';
export * from './kinds/run/phases.js';
export * from './kinds/run/records.js';
export { runStateOf, type RunRecord } from './kinds/run/state.js';
export { RunSummary } from './kinds/run/summary.js';
export { changed } from './kinds/settings/decisions.js';
export { SettingsSummary, type SettingsRecord } from './kinds/settings/state.js';
export * from './kinds/settings/validation.js';
export * from './kinds/settings/values.js';
export * from './protocol/subjects.js';
export { Remove, type FoundLoss, type Suspect } from './kinds/system/decisions.js';
export { SYSTEM_ID, SystemSummary } from './kinds/system/state.js';
export type { TokenRecord, TokenSummary } from './kinds/token/state.js';
export * from './kinds/token/secret.js';
export * from './protocol/traceparent.js';
export * from './protocol/visibility.js';
