// Finds agents by their labels and capabilities. Both are flattened into "tags", such as `label:team=search` and
// `capability:index`. The registry's view indexes each agent's tags, and a filter asks for agents that have all of its
// tags.
import { eventType, type CloudEvent } from '../../core/index.js';
import type { AgentFilter, Capability } from './inputs.js';
import type { AgentRecord } from './state.js';

/** The tags by which an agent can be found. */
export function tagsOf({ labels, capabilities }: AgentRecord): string[] {
  const labelTags = Object.entries(labels).flatMap(([key, value]) => [`label:${key}`, `label:${key}=${value}`]);
  const capabilityTags = capabilities.flatMap(namesOf).map((name) => `capability:${name}`);
  return [...labelTags, ...capabilityTags];
}

/** The tags that an agent must have to pass a filter. */
export function tagsWanted(filter: AgentFilter): string[] {
  const labelTags = toList(filter.label).map((label) => `label:${label}`);
  const capabilityTags = toList(filter.capability).map((name) => `capability:${name}`);
  return [...labelTags, ...capabilityTags];
}

/** The names by which a capability can be found: its own name, and the names of its tools and modes. */
export function namesOf({ name, tools = [], modes = [] }: Capability): string[] {
  return [name, ...tools.map((tool) => tool.name), ...modes];
}

/** Applies the filter of `agent list` in memory, for a list of the agents as they were in the past. */
export function matchesFilter(agent: AgentRecord, filter: AgentFilter): boolean {
  if (agent.retired && !filter.includeRetired) return false;

  const states = toList(filter.state);
  if (states.length > 0 && !states.includes(agent.state)) return false;

  const tags = tagsOf(agent);
  return tagsWanted(filter).every((tag) => tags.includes(tag));
}

/** An agent's capabilities after one of its events, or undefined if the event doesn't change them. */
export function capabilitiesAfter({ type, data }: CloudEvent): Capability[] | undefined {
  if (type === eventType('agent', 'retired')) return [];
  if (type === eventType('agent', 'registered') || data.capabilitiesChanged) return data.capabilities as Capability[];
  return undefined;
}

function toList(filterValue: string | string[] | undefined): string[] {
  return [filterValue ?? []].flat();
}
