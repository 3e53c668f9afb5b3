import { CloudEvent, eventType } from '../../core/index.js';
import type { AgentFilter, Capability } from './inputs.js';
import type { AgentRecord } from './state.js';

export function namesOf({ name, tools = [], modes = [] }: Capability): string[] {
  return [name, ...tools.map((tool) => tool.name), ...modes];
}

/** All that an agent can be found by, besides its state. */
export function tagsOf({ labels, capabilities }: AgentRecord): string[] {
  return [
    ...Object.entries(labels).flatMap(([key, value]) => [`label:${key}`, `label:${key}=${value}`]),
    ...capabilities.flatMap(namesOf).map((name) => `capability:${name}`),
  ];
}

export function tagsWanted({ label = [], capability = [] }: AgentFilter): string[] {
  return [...[label].flat().map((text) => `label:${text}`), ...[capability].flat().map((name) => `capability:${name}`)];
}

export function matches(agent: AgentRecord, filter: AgentFilter): boolean {
  const [states, tags] = [[filter.state ?? []].flat(), tagsOf(agent)];
  return (
    (filter.includeRetired === true || !agent.retired) &&
    (states.length === 0 || states.includes(agent.state)) &&
    tagsWanted(filter).every((tag) => tags.includes(tag))
  );
}

/** For an event that changes what an agent can do. */
export function capabilitiesAfter({ type, data }: CloudEvent): Capability[] | undefined {
  if (type === eventType('agent', 'retired')) return [];
  return type === eventType('agent', 'registered') || data.capabilitiesChanged
    ? (data.capabilities as Capability[])
    : undefined;
}
