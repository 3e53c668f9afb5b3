import { formatCount } from '../../core/index.js';
import type { FiringData, PassedTimes, ScheduleChange } from './events.js';
import { describeTiming } from './timing.js';

/** Describes a schedule's event for people, as the rest of a sentence that begins with the schedule's id. */
export function narrate({ name, data }: ScheduleChange): string {
  switch (name) {
    case 'set':
      return `was set to fire ${describeTiming(data.timing)}`;
    case 'paused':
      return data.reason ? `was paused: ${data.reason}` : 'was paused';
    case 'fired':
      return `fired for ${data.time}${describeOverlap(data)}`;
    case 'triggered':
      return `was triggered${describeOverlap(data)}`;
    case 'skipped':
      return `skipped ${describePassedTimes(data)}, because its last run had not ended`;
    case 'missed':
      return `missed ${describePassedTimes(data)}, because it was too late to catch up`;
    case 'started':
      return `started the run ${data.run}`;
    case 'failed':
      return `could not start a run: ${data.error}`;
    default:
      return `was ${name}`;
  }
}

function describeOverlap({ overlap }: FiringData): string {
  if (!overlap) return '';
  return overlap === 'queue' ? ', and waits for its last run to end' : ', and cancels its last run';
}

function describePassedTimes({ time, count }: PassedTimes): string {
  return count === 1 ? `its firing at ${time}` : `${formatCount(count, 'firing')} from ${time} on`;
}
