import { causeOf, grantedLease, type CloudEvent } from '../../core/index.js';
import type { ConversationChange } from './events.js';
import { turnsOf } from './messages.js';
import { withSpent, type TurnQueue } from './state.js';

/** The open turns and their lease after an event. A message that interrupts both ends turns and opens one. */
export function queueAfter(before: TurnQueue, change: ConversationChange, event: CloudEvent): TurnQueue {
  const { name, data } = change;
  const turns = withoutEnded(before, turnsOf(change, event).length, event);
  if (name === 'sent') return withOpened(turns, data.index, event);
  if (name === 'retried') return withOpened(turns, data.turn, event);
  return withFirstChanged(turns, change, event);
}

function withoutEnded(turns: TurnQueue, count: number, event: CloudEvent): TurnQueue {
  return count > 0 ? { lease: null, queue: turns.queue.slice(count), freeSince: event.time } : turns;
}

function withOpened(turns: TurnQueue, turn: number, event: CloudEvent): TurnQueue {
  const opened = { ...causeOf(event), turn, attempt: 0, lost: 0, traceparent: event.traceparent };
  const [first, ...rest] = turns.queue;
  if (!first) return { lease: null, queue: [opened], freeSince: event.time };
  return { ...turns, queue: [first, ...rest, opened] };
}

function withFirstChanged(turns: TurnQueue, { name, data }: ConversationChange, event: CloudEvent): TurnQueue {
  const [first, ...rest] = turns.queue;
  if (!first) return turns;
  switch (name) {
    case 'claimed': {
      const lease = { ...grantedLease(event, data), at: event.time };
      const claimed = { ...first, attempt: data.attempt, resumes: false };
      return { lease, queue: [claimed, ...rest], freeSince: turns.freeSince };
    }
    case 'called': {
      const { inputTokens, outputTokens, durationMs } = data;
      const steps = (first.spent?.steps ?? 0) + 1;
      const spent = withSpent(first, { inputTokens, outputTokens, durationMs, steps });
      const paused = { ...first, ...causeOf(event), spent, resumes: true };
      return { lease: null, queue: [paused, ...rest], freeSince: event.time };
    }
    case 'decided':
      return { ...turns, queue: [{ ...first, ...causeOf(event) }, ...rest], freeSince: event.time };
    case 'requeued': {
      const lost = first.lost + Number(data.trigger === 'lease_expired');
      return { lease: null, queue: [{ ...first, lost }, ...rest], freeSince: event.time };
    }
    default:
      return turns;
  }
}
