import type { Fact, DomainReader } from '@wakeline/domain';
import type { CommandRequest } from './request.js';
import type { PendingCommand } from './pending-command.js';

type NamedFact = [name: string, fact: Fact];

/**
 * Begins to read the facts that need not wait for the command's turn in the queue. On a busy entity, reading them later
 * would hold up the queue.
 */
export function readEarlyFacts(request: CommandRequest, reader: DomainReader): Promise<object> | undefined {
  const early = factsToRead(request).filter(([, { timing }]) => timing === 'on-arrival');
  if (early.length === 0) return undefined;
  const reading = readAll(early, request, undefined, reader);
  // The command gets the failure when its turn comes. Until then, the rejection must not count as unhandled.
  reading.catch(() => undefined);
  return reading;
}

/** The values of all facts that a command asks for. */
export async function readFacts(
  { request, earlyFacts }: PendingCommand,
  state: unknown,
  reader: DomainReader,
): Promise<object> {
  if (!request.command.facts) return {};
  const rest = factsToRead(request).filter(([, { timing }]) => timing !== 'on-arrival');
  const [early, late] = await Promise.all([earlyFacts, readAll(rest, request, state, reader)]);
  return { ...request.facts, ...early, ...late };
}

export function factsNeedState(request: CommandRequest): boolean {
  return factsToRead(request).some(([, { timing }]) => timing === 'with-state');
}

function factsToRead({ command, facts: known = {} }: CommandRequest): NamedFact[] {
  return Object.entries(command.facts ?? {}).filter(([name]) => !(name in known));
}

async function readAll(
  facts: NamedFact[],
  request: CommandRequest,
  state: unknown,
  reader: DomainReader,
): Promise<object> {
  // The casts are safe, because `defineKind` has checked each fact's types against the state and the input of its
  // command.
  const asker = { id: request.id, state: state as never, input: request.input as never, nowMs: Date.now() };
  const reads = facts.map(async ([name, fact]) => [name, await fact.read(asker, reader)] as const);
  return Object.fromEntries(await Promise.all(reads));
}
