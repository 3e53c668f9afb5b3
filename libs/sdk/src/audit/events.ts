import { agent, idOf, KINDS, readChange, type AgentSummary, type CloudEvent } from '@wakeline/domain';

/** The entity that an event is of. */
export function subjectOf(event: CloudEvent): { kind: string; id: string } {
  return { kind: event.type.split('.')[1] ?? '', id: idOf(event) };
}

/** What an event says, as the rest of a sentence that begins with its entity; or its type, if that is newer than this library. */
export function narrate(event: CloudEvent): string {
  const { kind } = subjectOf(event);
  const change = readChange(kind, event);
  return (typeof change === 'object' && KINDS.find(({ name }) => name === kind)?.narrate(change)) || event.type;
}

/** An agent as its next event leaves it. It is nothing if an event is missing between them, or this one is newer than this library. */
export function agentAfter(before: AgentSummary | undefined, event: CloudEvent): AgentSummary | undefined {
  const change = readChange(agent.name, event) as Parameters<typeof agent.fold>[1] | string;
  if (typeof change === 'string' || event.revision !== (before?.revision ?? 0) + 1) return undefined;
  return agent.summarize(agent.fold(before, change, event), Date.now());
}
