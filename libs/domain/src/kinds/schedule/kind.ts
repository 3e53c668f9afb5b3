import { z } from 'zod';
import { defineKind, entityEventsQuery, GetEntityInput, loadOrThrow, notFoundError } from '../../core/index.js';
import { OutboxReplyFields, pageSchemaOf, Time } from '../../core/index.js';
import type { Change, CommandResult, DomainReader } from '../../core/index.js';
import { deleteSchedule, pause, resume, set, trigger } from './decisions.js';
import { events } from './events.js';
import { isBlueprintMissing, isLastRunUnfinished } from './facts.js';
import { timers } from './firing.js';
import { PauseScheduleInput, ScheduleFilter, ScheduleTimesInput, SetScheduleInput } from './inputs.js';
import { narrate } from './narrate.js';
import { firingOutbox } from './outbox.js';
import { fold, runIdOf, SCHEDULE, type ScheduleRecord } from './state.js';
import { ScheduleSummary, summarize } from './summary.js';
import { timesAfter } from './timing.js';

/** A paused schedule gives the times at which it would fire. */
async function answerTimes(
  { id, from, limit }: z.output<typeof ScheduleTimesInput>,
  reader: DomainReader,
  nowMs: number,
): Promise<object> {
  const { state, timing } = await loadOrThrow(reader, SCHEDULE, id);
  if (state === 'deleted') throw notFoundError(SCHEDULE.name, id);

  const items: { time: string }[] = [];
  for (const time of timesAfter(timing, from === undefined ? nowMs : Date.parse(from))) {
    items.push({ time });
    if (items.length === limit) break;
  }
  return { items, next: null };
}

const forOperator = { role: 'operator', input: z.strictObject({}) } as const;
const registryQuery = { role: 'viewer', service: 'registry' } as const;

/**
 * The kind `schedule`: starts a run at each time of a cron expression or an interval. Its timer records a firing, and
 * its outbox then starts the firing's run.
 */
export const schedule = defineKind({
  name: 'schedule',
  plural: 'schedules',
  help: 'Start runs at set times',
  events,
  foldVersion: 1,
  fold,
  summary: ScheduleSummary,
  summarize,
  columns: ['id', 'state', 'cron', 'timezone', 'everyMs', 'nextAt', 'lastRun'],
  decisiveEvents: ['set', 'paused', 'resumed', 'deleted', 'skipped', 'missed', 'started', 'failed'],
  narrate,
  timers,
  timerFacts: { isLastRunUnfinished },
  outbox: firingOutbox,
  view: { service: 'registry' },
  isUrgent: ({ name }: Change) => name === 'paused' || name === 'deleted',
  commands: {
    set: {
      ...forOperator,
      help: 'Create a schedule, or replace its settings',
      input: SetScheduleInput,
      facts: { isBlueprintMissing },
      create: set.bind(null, undefined),
      decide: set,
    },
    pause: { ...forOperator, help: 'Stop firing until resumed', input: PauseScheduleInput, decide: pause },
    resume: { ...forOperator, help: 'Fire again, from the next time on', decide: resume },
    trigger: {
      ...forOperator,
      help: 'Fire once now, even while paused',
      facts: { isLastRunUnfinished },
      decide: trigger,
      waitsForOutbox: true,
      replyFields: {
        schema: OutboxReplyFields.extend({
          run: z.string().describe("The run's id. If the firing is queued, the run does not exist yet"),
        }),
        of: ({ event }: CommandResult<ScheduleRecord>) => ({ run: event && runIdOf(event, String(event.data.time)) }),
      },
    },
    delete: { ...forOperator, help: 'Remove a schedule. Its runs stay', decide: deleteSchedule },
  },
  queries: {
    list: {
      ...registryQuery,
      help: 'List schedules, the newest first',
      path: '',
      input: ScheduleFilter,
      output: pageSchemaOf(ScheduleSummary),
    },
    get: { ...registryQuery, help: 'Show one schedule', path: '/{id}', input: GetEntityInput, output: ScheduleSummary },
    times: {
      ...registryQuery,
      service: 'lifecycle',
      help: "Show a schedule's coming times",
      path: '/{id}/times',
      input: ScheduleTimesInput,
      output: pageSchemaOf(z.object({ time: Time })),
      columns: ['time'],
      answer: answerTimes,
    },
    events: entityEventsQuery,
  },
});
