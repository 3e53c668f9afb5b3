export * from './access.js';
export { WhenCutOff } from './kinds/agent/events.js';
export * from './kinds/agent/inputs.js';
export * from './kinds/agent/ownership.js';
export { AgentSummary, uptimeMsOf, type AgentRecord, type LostHolder } from './kinds/agent/state.js';
export * from './kinds/agent/states.js';
export { whySuccessorWaits } from './kinds/agent/succession.js';
export * from './kinds/agent/tags.js';
export * from './protocol/nats-reply.js';
export { answerSchemaOf } from './kinds/blueprint/answer-schema.js';
export { conditionHolds } from './kinds/blueprint/conditions.js';
export * from './kinds/blueprint/definition.js';
export type { BlueprintChange, BlueprintVersion } from './kinds/blueprint/events.js';
export { BlueprintSummary } from './kinds/blueprint/state.js';
export * from './kinds/blueprint/json-schema.js';
export * from './kinds/blueprint/literal.js';
export * from './kinds/blueprint/references.js';
export { LocalSkill, StepPolicy } from './kinds/blueprint/skills.js';
export * from './kinds/blueprint/split-programs.js';
export * from './kinds/blueprint/step.js';
export * from './kinds/blueprint/step-order.js';
export * from './kinds/blueprint/templates.js';
export { latestFailures, type FailedAttempt } from './kinds/board/attempts.js';
export { isBundleApproved, stuckAfterMs } from './kinds/board/bundler-rules.js';
export type { BundleContents } from './kinds/board/contents.js';
export type { BoardChange, BoardData, StoredNotice, BundleWait } from './kinds/board/events.js';
export { applyBundleRevision } from './kinds/board/fold-bundles.js';
export { ItemOrAgentName } from './kinds/board/inputs.js';
export { itemBranchOf, findNextReadyItem } from './kinds/board/items.js';
export { BoardBundle, BoardItem, CommitLineage } from './kinds/board/queries.js';
export { isSameNotice } from './kinds/board/decisions/notices.js';
export { downAgentNoticesOf } from './kinds/board/notices.js';
export * from './kinds/board/boards-file.js';
export {
  BOARD_LIMITS,
  BoardSummary,
  bundleTimeMs,
  ITEM_STATES,
  isBundleAmended,
  NOTICE_KINDS,
  isItemClosed,
  isItemHeld,
  expandItemRecord,
  itemTextHash,
} from './kinds/board/state.js';
export type { BoardNotice, BoardRecord, ItemState } from './kinds/board/state.js';
export { MERGE_BUCKETS_SECONDS } from './kinds/board/totals.js';
export { HOLD_REFUSED } from './kinds/account/commands.js';
export { PERIOD_SPENDING_SUBJECT } from './kinds/budget/decisions.js';
export type { BudgetStatus, BudgetSummary } from './kinds/budget/summary.js';
export { hasGoneOut } from './kinds/call/close.js';
export { MAX_RECORDED_TOOLS, type CloseCallInput, type Demand, type Principal } from './kinds/call/inputs.js';
export { CALLER_TOKEN_ENDED } from './kinds/call/principal.js';
export { SPEND_GROUPS, spendAsCsv, spendQuery, type CallFilter, type SpendRow } from './kinds/call/queries.js';
export { BUDGET_BUSY, CAP_REFUSAL_REASONS, MAX_REPLY_TOKENS } from './kinds/call/reservation.js';
export { CallSelector, selects } from './kinds/call/scope.js';
export { caveatsOf, type CallRecord } from './kinds/call/state.js';
export type { CallSummary } from './kinds/call/summary.js';
export { KEY_PREFIX } from './kinds/key/state.js';
export { coversModel } from './kinds/price/facts.js';
export type { PriceSummary } from './kinds/price/state.js';
export { MAX_CALL_TOKENS, type Rates, type Tariff, type Usage } from './kinds/price/tariff.js';
export { isPiece, MAX_PIECE_CHARS, MAX_SEGMENTS_PER_EVENT } from './kinds/transcript/state.js';
export type { Piece, PieceRange, Segment, TranscriptChange } from './kinds/transcript/state.js';
export type { TranscriptRecord, TranscriptSummary } from './kinds/transcript/state.js';
export * from './catalogue.js';
export * from './core/index.js';
export * from './kinds/index.js';
export { ConversationMode, type ConversationChange, type TurnOutcome } from './kinds/conversation/events.js';
export * from './kinds/conversation/export.js';
export { OWNER_SPENDING_SUBJECT } from './kinds/conversation/budget.js';
export * from './kinds/conversation/failures.js';
export { parseBase64Image } from './kinds/conversation/images.js';
export { ImportableMessageFields } from './kinds/conversation/import-inputs.js';
export { CONVERSATION_LIMITS } from './kinds/conversation/limits.js';
export type { ConversationFilter } from './kinds/conversation/queries.js';
export * from './kinds/conversation/kind.js';
export * from './kinds/conversation/messages.js';
export { dayOf, hourOf, conversationStateOf, type ConversationRecord } from './kinds/conversation/state.js';
export * from './kinds/conversation/stream.js';
export { ConversationSummary, type OpenToolCall } from './kinds/conversation/summary.js';
export * from './kinds/conversation/title.js';
export * from './kinds/conversation/tools-file.js';
export * from './kinds/conversation/tools.js';
export { toV2Message } from './kinds/conversation/export-v2.js';
export * from './kinds/denial/kind.js';
export * from './protocol/exact-json.js';
export { FeedbackSummary, type FeedbackRecord } from './kinds/feedback/state.js';
export * from './protocol/headers.js';
export * from './protocol/loopback.js';
export type { MemoryChange } from './kinds/memory/events.js';
export { MAX_MEMORY_CHARS, MemoryFilter } from './kinds/memory/inputs.js';
export { MemorySummary, type MemoryRecord } from './kinds/memory/state.js';
export * from './kinds/memory/vectors.js';
export * from './protocol/json-numbers.js';
export * from './protocol/reply-json.js';
export * from './protocol/nats-options.js';
export * from './operations.js';
export * from './storage-usage.js';
export { PersonaSummary, personaInstructionOf, type PersonaRecord } from './kinds/persona/state.js';
export type { ProjectRecord } from './kinds/project/state.js';
export { ProjectStage, ProjectSummary, showStage } from './kinds/project/summary.js';
export type { RetentionPreview } from './kinds/retention/kind.js';
export {
  isByRetentionRule,
  RETENTION,
  RETENTION_CALLER,
  type RetentionSummary,
  type RetentionTerms,
} from './kinds/retention/state.js';
export {
  ReflectionReport,
  TRACKED_CONTEXT_FIELDS,
  type AttemptReport,
  type ModelCallReport,
  type Provenance,
} from './kinds/run/events.js';
export type { RunChange, RunData, RunEventName } from './kinds/run/events.js';
export type { FailureDetails } from './kinds/run/errors.js';
export type { WaitKind } from './kinds/run/workflow/events.js';
export { MAX_STEP_NAME_CHARS, MAX_WORKFLOW_VALUE_BYTES, StepName, WorkflowJson } from './kinds/run/workflow/inputs.js';
export type { WaitEntry } from './kinds/run/workflow/summary.js';
export { WORKER_PROTOCOL, type StartRunInput } from './kinds/run/inputs.js';
export { narrateRun } from './kinds/run/narrate.js';
export * from './kinds/run/own-pool.js';
export * from './kinds/run/phases.js';
export * from './kinds/run/records.js';
export { questionOf, runStateOf, type RunRecord } from './kinds/run/state.js';
export { RunSummary } from './kinds/run/summary.js';
export { FiringOutcome, type ScheduleRecord } from './kinds/schedule/state.js';
export { ScheduleSummary, startOf } from './kinds/schedule/summary.js';
export { mergeSettings } from './kinds/settings/decisions.js';
export { SettingsSummary, type SettingsRecord } from './kinds/settings/state.js';
export * from './kinds/settings/validation.js';
export * from './kinds/settings/values.js';
export * from './protocol/proxy.js';
export * from './protocol/subjects.js';
export { RemoveMessageInput, type FoundLoss, type InspectedMessage } from './kinds/system/decisions.js';
export { areWorkersHeld } from './kinds/system/facts.js';
export { SYSTEM_ID, SystemSummary } from './kinds/system/state.js';
export { ThrottleRule } from './kinds/throttle/rule.js';
export type { TokenRecord, TokenSummary } from './kinds/token/state.js';
export * from './kinds/token/secret.js';
export * from './protocol/traceparent.js';
export * from './protocol/visibility.js';
