export * from './access.js';
export { WhenCutOff } from './agent/events.js';
export * from './agent/inputs.js';
export * from './agent/kind.js';
export * from './agent/ownership.js';
export { AgentSummary, uptimeMs, type AgentRecord } from './agent/state.js';
export * from './agent/states.js';
export { whySuccessorWaits, type LostHolder } from './agent/succession.js';
export * from './agent/tags.js';
export * from './answer.js';
export * from './blob-fields.js';
export * from './blueprint/definition.js';
export * from './blueprint/kind.js';
export * from './blueprint/literal.js';
export * from './blueprint/steps.js';
export * from './blueprint/templates.js';
export { latestFailures, type FailedAttempt } from './board/attempts.js';
export { isApproved, stuckAfterMs } from './board/bundles.js';
export type { BundleContents } from './board/contents.js';
export type { BoardChange, BoardData, Notice, WaitsFor } from './board/events.js';
export { revisedBundle } from './board/fold.js';
export { BoardName } from './board/inputs.js';
export { branchFor, nextItem, type BoardFacts } from './board/items.js';
export * from './board/kind.js';
export { isSameNotice } from './board/remote.js';
export { agentNotices } from './board/notices.js';
export * from './board/served.js';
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
} from './board/state.js';
export type { BoardNotice, BoardRecord, ItemState } from './board/state.js';
export { MERGE_BUCKETS_SECONDS } from './board/totals.js';
export * from './catalogue.js';
export * from './content.js';
export { Mode, type ConversationChange, type Outcome } from './conversation/events.js';
export { commission, openFor } from './conversation/decisions.js';
export * from './conversation/export.js';
export * from './conversation/facts.js';
export * from './conversation/failures.js';
export { CONVERSATION_LIMITS, MessageDetails, readImage, type ConversationFilter } from './conversation/inputs.js';
export * from './conversation/kind.js';
export { receive, settle, type Delivery, type Letter, type Receipt } from './conversation/letters.js';
export { EARLY_REFUSALS, recordRefusal } from './conversation/letters.js';
export * from './conversation/messages.js';
export { dayOf, hourOf, stateOf, type ConversationRecord } from './conversation/state.js';
export * from './conversation/stream.js';
export { ConversationSummary, type OpenCall } from './conversation/summary.js';
export * from './conversation/title.js';
export * from './conversation/toolbox.js';
export * from './conversation/tools.js';
export { v2Message } from './conversation/v2.js';
export * from './denial/kind.js';
export * from './event.js';
export * from './exact-json.js';
export * from './export.js';
export * from './feedback/kind.js';
export * from './fields.js';
export * from './input.js';
export * from './json-size.js';
export * from './job.js';
export * from './kind.js';
export * from './limits.js';
export * from './loopback.js';
export * from './memory/kind.js';
export * from './memory/vectors.js';
export * from './json-numbers.js';
export * from './reply-json.js';
export * from './nats-options.js';
export * from './operations.js';
export type { Owned } from './owned.js';
export * from './persona/kind.js';
export * from './problem.js';
export * from './project/kind.js';
export * from './query.js';
export * from './roles.js';
export { ownPool, type RunFacts, type Source } from './run/decisions.js';
export { Reflected, WATCHED_FIELDS, type Attempted, type Called, type Failure, type Provenance } from './run/events.js';
export type { RunChange, RunData, RunEventName } from './run/events.js';
export type { Start } from './run/inputs.js';
export * from './run/kind.js';
export * from './run/phases.js';
export * from './run/records.js';
export { runStateOf, RunSummary, type RunRecord } from './run/state.js';
export { RUNNER } from './run/work.js';
export * from './settings/kind.js';
export * from './settings/validation.js';
export * from './settings/values.js';
export * from './subjects.js';
export * from './system/kind.js';
export * from './text.js';
export * from './token/kind.js';
export * from './token/text.js';
export * from './traceparent.js';
export * from './visible.js';
