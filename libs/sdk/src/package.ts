// The entry point `wakeline`, for Node. Every name here is public API.
export type { LocalBlueprint, NatsAccess } from '@wakeline/domain';
export type { AttachOptions } from './agent/attach-options.js';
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
export { Client, type ClientOptions } from './client/client.js';
export * from './portable.js';
export { issueProxyKey } from './proxy/keys.js';
export { parseBlueprint, readBlueprint } from './runs/read-blueprint.js';
