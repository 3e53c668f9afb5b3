export { AGENT_STATES, LifecycleTransitionError, PHASES, WakelineError } from '@wakeline/domain';
export type {
  AgentState,
  AgentSummary,
  Blueprint,
  BlueprintSummary,
  BoardBundle,
  BoardItem,
  BoardSummary,
  Capability,
  CloudEvent,
  ConversationSummary,
  ErrorCode,
  FeedbackSummary,
  HistoryItem,
  LocalBlueprint,
  MemorySummary,
  Message,
  NatsAccess,
  Page,
  Permission,
  PersonaSummary,
  Phase,
  Problem,
  ProjectStage,
  ProjectSummary,
  Role,
  RunSummary,
  SettingsSummary,
  StreamItem,
  TokenSummary,
  Turn,
} from '@wakeline/domain';
export type { AttachOptions } from './agent/acquire.js';
export { Agent, type AgentInfo } from './agent/agent.js';
export type { Attachment } from './agent/attachment.js';
export { AgentBuilder } from './agent/builder.js';
export type {
  AgentOptions,
  CapabilityObserver,
  HealthCheck,
  Hook,
  Logger,
  MoveOptions,
  Observer,
  OperationOptions,
  Order,
} from './agent/options.js';
export { serveProbes, type ProbeOptions, type Probes } from './agent/probes.js';
export type { CallOptions, CommandOptions, Reply } from './client/api.js';
export { Client, type ClientOptions } from './client/client.js';
export type { TokenSource } from './client/token.js';
export type { FollowFilter } from './client/transport.js';
export type { RunFiles } from './runs/files.js';
export { parseBlueprint, readBlueprint } from './runs/parse.js';
