import { isDeleted, messageOf, WakelineError } from '@wakeline/domain';
import type { Command, Decision } from '@wakeline/domain';
import type { CallerRequest, Reply } from '../../apps/lifecycle/src/commands.js';
import type { History } from './history.js';

/** Runs a command on a replica, and holds the answer to what the log had between the command's arrival and the answer. */
export async function checkAnswer(
  request: CallerRequest,
  execute: (request: CallerRequest) => Promise<Reply>,
  history: History,
): Promise<Reply> {
  const { kind, id, verb, command } = request;
  const what = `${verb} of the ${kind.name} ${id}`;
  const revisionAtArrival = history.eventsOf(kind.name, id).length;
  let last: { revision: number; decision: Decision } | undefined;

  const decide: Command['decide'] = (state, input, context) => {
    const decision = command.decide(state, input, context);
    last = { revision: (state as { revision: number }).revision, decision };
    return decision;
  };

  function checkReply({ event, position, revision }: Reply): void {
    if (event && history.events[position - 1]?.event.id !== event.id)
      history.report('lost event', `${what} was acknowledged at position ${position}, and is not there`);
    if (!event && revision < revisionAtArrival)
      history.report(
        'stale answer',
        `${what} changed nothing at revision ${revision}, which was outdated when it came`,
      );
  }

  function checkRefusal({ code, reason, message }: WakelineError): void {
    const events = history.eventsOf(kind.name, id);
    const isOwnRefusal = last?.decision.outcome === 'refuse' && last.decision.detail === message;
    if (last && isOwnRefusal && last.revision < revisionAtArrival)
      history.report(
        'stale answer',
        `${what} got ${reason} at revision ${last.revision}, which was outdated when it came`,
      );
    const latest = events.at(-1);
    const isGone = latest !== undefined && isDeleted(kind, latest.state);
    const existed = revisionAtArrival > 0 && !isGone;
    if (code === 'not_found' && existed && !isOwnRefusal && !command.waitsForOutbox)
      history.report('stale answer', `${what} found no entity, though there was one`);
    if (code === 'validation' || reason === 'idempotency_key_reused')
      history.report('wrong refusal', `${what}: ${message}`);

    const sent = history.commands.get(request.origin.commandId ?? '');
    // An erasure takes the events by which the writer would have found that an unanswered append was stored.
    if (!sent || !isOwnRefusal || sent.arrivals > 1 || isGone) return;
    sent.wasRefused = true;
    if (events.some(({ event }) => event.commandid === request.origin.commandId))
      history.report('untrue refusal', `${what} got ${reason}, and was stored`);
  }

  try {
    const reply = await execute({ ...request, command: { ...command, decide } });
    checkReply(reply);
    return reply;
  } catch (error) {
    if (!(error instanceof WakelineError)) history.report('crash', `${what}: ${messageOf(error)}`);
    else if (!error.transient) checkRefusal(error);
    throw error;
  }
}
