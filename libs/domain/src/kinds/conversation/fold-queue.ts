import { causeOf, grantedLease, type CloudEvent } from '../../core/index.js';
import type { ConversationChange } from './events.js';
import { turnsOf } from './messages.js';
import { addEarlierUsage, type OpenTurn, type TurnQueue } from './state.js';

/**
 * The part of a conversation's fold that tracks the queue of open turns, and the worker's lease on the first turn.
 * One event can both end turns and open a turn: a message that interrupts does so.
 */
export function foldTurnQueue(before: TurnQueue, change: ConversationChange, event: CloudEvent): TurnQueue {
  const { name, data } = change;
  const endedCount = turnsOf(change, event).length;
  const turns = removeEndedTurns(before, endedCount, event);

  if (name === 'sent') return addOpenTurn(turns, data.index, event);
  if (name === 'retried') return addOpenTurn(turns, data.turn, event);
  return updateFirstTurn(turns, change, event);
}

function removeEndedTurns(turns: TurnQueue, endedCount: number, event: CloudEvent): TurnQueue {
  if (endedCount === 0) return turns;
  return { lease: null, queue: turns.queue.slice(endedCount), freeSince: event.time };
}

function addOpenTurn(turns: TurnQueue, turn: number, event: CloudEvent): TurnQueue {
  const newTurn: OpenTurn = { ...causeOf(event), turn, attempt: 0, lost: 0, traceparent: event.traceparent };
  const [firstTurn, ...laterTurns] = turns.queue;
  if (!firstTurn) return { lease: null, queue: [newTurn], freeSince: event.time };
  return { ...turns, queue: [firstTurn, ...laterTurns, newTurn] };
}

function updateFirstTurn(turns: TurnQueue, { name, data }: ConversationChange, event: CloudEvent): TurnQueue {
  const [firstTurn, ...laterTurns] = turns.queue;
  if (!firstTurn) return turns;

  switch (name) {
    case 'claimed': {
      const lease = { ...grantedLease(event, data), at: event.time };
      const claimedTurn = { ...firstTurn, attempt: data.attempt, resumes: false };
      return { lease, queue: [claimedTurn, ...laterTurns], freeSince: turns.freeSince };
    }
    case 'called': {
      // Tool calls end the lease, so that a wait for approval holds no worker. The next claim resumes the attempt.
      const { inputTokens, outputTokens, durationMs } = data;
      const steps = (firstTurn.spent?.steps ?? 0) + 1;
      const spent = addEarlierUsage(firstTurn, { inputTokens, outputTokens, durationMs, steps });
      const pausedTurn = { ...firstTurn, ...causeOf(event), spent, resumes: true };
      return { lease: null, queue: [pausedTurn, ...laterTurns], freeSince: event.time };
    }
    case 'decided': {
      // A person's approval or rejection lets the turn continue, so it is the cause of the next claim.
      const reviewedTurn = { ...firstTurn, ...causeOf(event) };
      return { ...turns, queue: [reviewedTurn, ...laterTurns], freeSince: event.time };
    }
    case 'requeued': {
      const lost = data.trigger === 'lease_expired' ? firstTurn.lost + 1 : firstTurn.lost;
      return { lease: null, queue: [{ ...firstTurn, lost }, ...laterTurns], freeSince: event.time };
    }
    default:
      return turns;
  }
}
