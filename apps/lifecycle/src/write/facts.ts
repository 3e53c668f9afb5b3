import type { Fact, Reader } from '@wakeline/domain';
import type { CommandRequest } from './request.js';
import type { Task } from './task.js';

type NamedFact = [name: string, fact: Fact];

/** Begins to read the facts that need not wait for the command's turn. On a busy entity they would hold up the queue. */
export function readEarlyFacts(request: CommandRequest, reader: Reader): Promise<object> | undefined {
  const early = factsToRead(request).filter(([, { timing }]) => timing === 'on-arrival');
  if (early.length === 0) return undefined;
  const reading = readAll(early, request, undefined, reader);
  // The task meets the failure in its turn. Until then, the failure must not count as unhandled.
  reading.catch(() => undefined);
  return reading;
}

/** The values of all facts that a command asks for. */
export async function readFacts({ request, earlyFacts }: Task, state: unknown, reader: Reader): Promise<object> {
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

async function readAll(facts: NamedFact[], request: CommandRequest, state: unknown, reader: Reader): Promise<object> {
  // `defineKind` has held each fact to the state and the input of its command.
  const asker = { id: request.id, state: state as never, input: request.input as never, nowMs: Date.now() };
  const reads = facts.map(async ([name, fact]) => [name, await fact.read(asker, reader)] as const);
  return Object.fromEntries(await Promise.all(reads));
}
