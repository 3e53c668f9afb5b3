// Helpers that interpret a single event, with no request to Wakeline.
import { agent, entityIdOf, KINDS, readChange, type AgentSummary, type CloudEvent } from '@wakeline/domain';

/**
 * Returns the kind and the id of the entity that an event belongs to.
 *
 * @example
 * subjectOf(event); // { kind: 'agent', id: 'scout-1' }
 */
export function subjectOf(event: CloudEvent): { kind: string; id: string } {
  // An event's type has the form `wakeline.<kind>.<name>.v1`.
  const [, kind = ''] = event.type.split('.');
  return { kind, id: entityIdOf(event) };
}

/**
 * Describes an event in words, as the rest of a sentence that begins with the event's entity. For an event that is
 * newer than this library, it returns the event's type.
 *
 * @example
 * console.log(subjectOf(event).id, narrate(event)); // scout-1 was ordered to pause
 */
export function narrate(event: CloudEvent): string {
  const { kind: kindName } = subjectOf(event);
  const change = readChange(kindName, event);
  // `readChange` returns a string, which says why, for an event that it can't read.
  if (typeof change === 'string') return event.type;

  const kind = KINDS.find(({ name }) => name === kindName);
  return kind?.narrate(change) || event.type;
}

/**
 * Applies an agent's next event to your copy of the agent, which saves a query for each event. For an agent's first
 * event, `before` is undefined. It returns undefined if an event is missing in between, or if this event is newer than
 * this library. Query the agent again in that case.
 *
 * @example
 * scout = agentAfter(scout, event) ?? (await client.agents.get('scout-1'));
 */
export function agentAfter(before: AgentSummary | undefined, event: CloudEvent): AgentSummary | undefined {
  const change = readChange(agent.name, event) as Parameters<typeof agent.fold>[1] | string;
  const isNextEvent = event.revision === (before?.revision ?? 0) + 1;
  if (typeof change === 'string' || !isNextEvent) return undefined;

  return agent.summarize(agent.fold(before, change, event), Date.now());
}
