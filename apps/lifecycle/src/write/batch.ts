import { MAX_INLINE_BYTES, isDeleted, mayAccessAllOwners, type DomainReader } from '@wakeline/domain';
import { positionOfCommand, type Entity } from '@wakeline/log';
import type { Telemetry } from '../environment.js';
import { factsNeedState, readFacts } from './facts.js';
import { MAX_EVENTS_PER_APPEND, propose, type Proposal } from './proposal.js';
import type { PendingCommand } from './pending-command.js';

/** With fewer queued commands than this, single appends cost NATS less than a batch does. */
const MIN_QUEUED = 3;

/**
 * Lets the commands that wait behind a proposal join its append, so that a busy entity takes many events for one disk
 * sync. Each command is decided on the state that the command before it would leave. The batch ends before the first
 * command that can't join, and that command is decided again in its own turn.
 */
export async function batchQueuedCommands(
  first: Proposal,
  queued: readonly PendingCommand[],
  entity: Entity | undefined,
  reader: DomainReader,
  telemetry: Telemetry,
): Promise<Proposal[]> {
  const batch = [first];
  if (queued.length < MIN_QUEUED) return batch;
  const candidates = queued.slice(0, MAX_EVENTS_PER_APPEND - 1);
  // Facts are what a decision needs from outside its entity. A command whose facts depend on the state, or can't be
  // read, gets none here, and so ends the batch.
  const reads = candidates.map((pending) =>
    factsNeedState(pending.request) ? undefined : readFacts(pending, undefined, reader),
  );
  const allFacts = await Promise.all(reads.map(async (read) => read?.catch(() => undefined)));

  let previous = first;
  for (const [index, pending] of candidates.entries()) {
    const facts = allFacts[index];
    if (
      !facts ||
      pending.isLate ||
      isDuplicate(pending, batch, entity) ||
      !needsNoAccessCheck(pending, previous.last.state)
    ) {
      break;
    }
    const proposal = tryToPropose(pending, facts, previous, telemetry);
    if (!proposal || !fitsInto(batch, proposal)) break;
    batch.push(proposal);
    previous = proposal;
  }
  return batch;
}

/** It returns undefined for a refusal or a no-op, since only the log can confirm such an answer. */
function tryToPropose(
  pending: PendingCommand,
  facts: object,
  { last }: Proposal,
  telemetry: Telemetry,
): Proposal | undefined {
  try {
    const decided = pending.decide(last.state, facts);
    const { decision } = decided;
    return decision.outcome === 'emit' ? propose(pending, { ...decided, decision }, last, telemetry) : undefined;
  } catch {
    // The command fails again in its own turn, where its caller gets the error.
    return undefined;
  }
}

/** A large event may need a blob, and no blob is written on the guess that the commands before it will be stored. */
function fitsInto(batch: Proposal[], { events }: Proposal): boolean {
  const eventCount = batch.flatMap((proposal) => proposal.events).length + events.length;
  return eventCount <= MAX_EVENTS_PER_APPEND && events.every(({ body }) => body.length <= MAX_INLINE_BYTES);
}

function isDuplicate(pending: PendingCommand, batch: Proposal[], entity: Entity | undefined): boolean {
  const isInBatch = batch.some((proposal) => proposal.pending.commandid === pending.commandid);
  return isInBatch || (entity !== undefined && positionOfCommand(pending, entity) !== undefined);
}

/**
 * Only the commands of the owner, of workers and of admins join a batch. The access check of any other caller may
 * record a denial, so that check waits for the command's own turn.
 */
function needsNoAccessCheck({ request, authid }: PendingCommand, state: unknown): boolean {
  const { kind } = request;
  if (isDeleted(kind, state)) return false;
  if (!kind.ownerOf || !request.checkOwner) return true;
  return mayAccessAllOwners(request.origin.role) || kind.ownerOf(state) === authid;
}
