import { isDeleted, messageOf, WakelineError } from '@wakeline/domain';
import type { Command, Decision } from '@wakeline/domain';
import type { CallerRequest, Reply } from '../../apps/lifecycle/src/commands.js';
import type { History } from './history.js';

/** A command that a replica is executing, and what the simulator has seen of it so far. */
interface ObservedCommand {
  request: CallerRequest;
  /** How many events the entity had in the log when the command reached the replica. */
  revisionAtArrival: number;
  /**
   * The kernel may decide a command several times. This is the last decision, and the revision that it was based on.
   */
  lastDecision?: { revision: number; decision: Decision };
}

/**
 * Executes a command on a simulated replica, and checks the answer against the log. An acknowledged event must be
 * stored, and no answer may come from a state that was already outdated when the command arrived.
 */
export async function executeAndCheck(
  request: CallerRequest,
  execute: (request: CallerRequest) => Promise<Reply>,
  history: History,
): Promise<Reply> {
  const { kind, id, command } = request;
  const observed: ObservedCommand = { request, revisionAtArrival: history.eventsOf(kind.name, id).length };
  const decideAndRecord: Command['decide'] = (state, input, context) => {
    const decision = markIfRefusal(command.decide(state, input, context));
    observed.lastDecision = { revision: (state as { revision: number }).revision, decision };
    return decision;
  };

  try {
    const reply = await execute({ ...request, command: { ...command, decide: decideAndRecord } });
    checkReply(reply, observed, history);
    return reply;
  } catch (error) {
    if (!(error instanceof WakelineError)) history.report('crash', `${describeRequest(request)}: ${messageOf(error)}`);
    else if (!error.transient) checkRefusal(error, observed, history);
    throw error;
  }
}

function checkReply({ event, position, revision }: Reply, observed: ObservedCommand, history: History): void {
  const label = describeRequest(observed.request);
  if (event && history.events[position - 1]?.event.id !== event.id) {
    history.report('lost event', `${label} was acknowledged at position ${position}, and is not there`);
  }
  if (!event && revision < observed.revisionAtArrival) {
    history.report('stale answer', `${label} changed nothing at revision ${revision}, which was outdated when it came`);
  }
}

function checkRefusal({ code, reason, message }: WakelineError, observed: ObservedCommand, history: History): void {
  const { request, revisionAtArrival, lastDecision } = observed;
  const { kind, id, command, origin } = request;
  const label = describeRequest(request);
  const events = history.eventsOf(kind.name, id);

  // A refusal comes either from the kind's decision, or from the kernel itself.
  const isFromDecision = lastDecision?.decision.outcome === 'refuse' && lastDecision.decision.detail === message;
  if (lastDecision && isFromDecision && lastDecision.revision < revisionAtArrival) {
    const { revision } = lastDecision;
    history.report('stale answer', `${label} got ${reason} at revision ${revision}, which was outdated when it came`);
  }

  const lastEvent = events.at(-1);
  const isEntityDeleted = lastEvent !== undefined && isDeleted(kind, lastEvent.state);
  const hasExistedThroughout = revisionAtArrival > 0 && !isEntityDeleted;
  if (code === 'not_found' && hasExistedThroughout && !isFromDecision && !command.waitsForOutbox) {
    history.report('stale answer', `${label} found no entity, though there was one`);
  }
  if (code === 'validation' || reason === 'idempotency_key_reused') {
    history.report('wrong refusal', `${label}: ${message}`);
  }

  // A refused command must not be in the log. A command that arrived twice is exempt, since its other copy may succeed.
  // So is a deleted entity: an erasure removes the events that would show the writer that an unanswered append was
  // stored.
  const sent = history.commands.get(origin.commandId ?? '');
  if (!sent || !isFromDecision || sent.arrivals > 1 || isEntityDeleted) return;
  sent.wasRefused = true;
  if (events.some(({ event }) => event.commandid === origin.commandId)) {
    history.report('untrue refusal', `${label} got ${reason}, and was stored`);
  }
}

/**
 * A command that is stored may still pass on another entity's refusal, as a claim does when its throttle is full. The
 * mark tells that refusal from one of the command's own decision, which may have the same words.
 */
function markIfRefusal(decision: Decision): Decision {
  return decision.outcome === 'refuse' ? { ...decision, detail: `${decision.detail} (by its own decision)` } : decision;
}

function describeRequest({ kind, id, verb }: CallerRequest): string {
  return `${verb} of the ${kind.name} ${id}`;
}
