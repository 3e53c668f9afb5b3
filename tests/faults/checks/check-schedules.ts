import type { ObservedRun, ObservedSchedule, StoredEvent, Violation } from '../history.js';
import { BLUEPRINTS, SCHEDULED_WORD } from '../workloads/blueprints.js';
import { eventsNamed, groupBy, nameOf, reporterFor, timeMsOf, type ReportViolation } from './stored-events.js';

/** The events that account for times on a schedule's grid, which is the series of times that its interval gives. */
const GRID_EVENTS = ['fired', 'skipped', 'missed'];
const FIRING_EVENTS = ['fired', 'triggered'];

/** A run that names a schedule, as the log has it. */
interface ScheduledRun {
  id: string;
  start: StoredEvent;
  end: StoredEvent | undefined;
}

/**
 * The fault suite's check of its schedules: each time is accounted for once, each firing has one run, and runs overlap
 * only where the policy allows that. It reads the events without the schedule's own fold or timing.
 */
export function checkSchedules(schedules: readonly ObservedSchedule[], log: readonly StoredEvent[]): Violation[] {
  const violations: Violation[] = [];
  for (const schedule of schedules) {
    const report = reporterFor(schedule.id, violations);
    const events = log.filter(({ event }) => event.source === `/schedules/${schedule.id}`);
    const firings = events.filter((stored) => FIRING_EVENTS.includes(nameOf(stored)));
    const runs = runsOf(schedule, log);

    checkGrid(schedule, events, report);
    checkOneRunPerFiring(firings, runs, report);
    checkTriggers(schedule, eventsNamed(events, 'triggered'), runs, report);
    if (schedule.overlap !== 'allow') checkNoOverlap(runs, report);
  }

  // Schedules that skipped or missed every time would pass all the other checks.
  if (!log.some(({ event }) => event.type === 'wakeline.schedule.fired.v1')) {
    violations.push({ rule: 'no answer', detail: 'no schedule fired' });
  }
  return violations;
}

/**
 * The schedules' runs, in the form that `checkRuns` takes. No client cancels these runs. So a cancel is expected only
 * under the policy `cancel`, and only if the next run's firing recorded that it would cancel.
 */
export function scheduledRunsOf(schedules: readonly ObservedSchedule[], log: readonly StoredEvent[]): ObservedRun[] {
  const cancellingFirings = log.filter((stored) => isFiring(stored) && stored.event.data.overlap === 'cancel');
  return schedules.flatMap((schedule) => {
    const runs = runsOf(schedule, log);
    return runs.map(({ id, start, end }, index) => {
      const nextRun = runs[index + 1];
      const hasCancellingFiring = nextRun && cancellingFirings.some((firing) => isRunOf(firing, nextRun));
      const mayBeCancelled = schedule.overlap === 'cancel' && hasCancellingFiring === true;
      return {
        id,
        blueprint: BLUEPRINTS.scheduled.id,
        word: SCHEDULED_WORD,
        position: start.position,
        cancelled: mayBeCancelled && end?.event.data.outcome === 'cancelled',
        forgotten: [],
      };
    });
  });
}

/** The schedules' line in the suite's report. */
export function summarizeSchedules(log: readonly StoredEvent[]): string {
  const events = log.filter(({ event }) => event.source.startsWith('/schedules/'));
  const sum = (name: string): number => eventsNamed(events, name).reduce((total, stored) => total + countOf(stored), 0);
  const countOverlaps = (overlap: string): number =>
    events.filter((stored) => isFiring(stored) && stored.event.data.overlap === overlap).length;
  return (
    `Schedules: ${sum('fired')} times fired, ${sum('skipped')} skipped, ${sum('missed')} missed, ` +
    `${sum('triggered')} triggers; ${countOverlaps('queue')} firings were queued, ` +
    `and ${countOverlaps('cancel')} were to cancel a run`
  );
}

/** The grid is that of the first `set`. The only later `set` is the workload's, after `activeUntilMs`. */
function checkGrid({ activeUntilMs }: ObservedSchedule, events: StoredEvent[], report: ReportViolation): void {
  const [set] = eventsNamed(events, 'set');
  if (!set) {
    report('lost', 'it is not in the log');
    return;
  }

  const { since, everyMs } = set.event.data.timing as { since: string; everyMs: number };
  let nextMs = Date.parse(since) + everyMs;
  for (const stored of events.filter((stored) => GRID_EVENTS.includes(nameOf(stored)))) {
    const time = String(stored.event.data.time);
    const label = `${nameOf(stored)}, at ${stored.position},`;
    if (Date.parse(time) !== nextMs) {
      report('time not counted once', `${label} is for ${time}, and ${new Date(nextMs).toISOString()} was next`);
    }

    const lastMs = Date.parse(time) + (countOf(stored) - 1) * everyMs;
    if (lastMs > timeMsOf(stored)) report('time counted early', `${label} is for a time that had not come`);
    nextMs = lastMs + everyMs;
  }
  if (nextMs <= activeUntilMs) report('time not counted once', `nothing became of ${new Date(nextMs).toISOString()}`);
}

function checkOneRunPerFiring(firings: StoredEvent[], runs: ScheduledRun[], report: ReportViolation): void {
  for (const firing of firings) {
    const { length } = runs.filter((run) => isRunOf(firing, run));
    if (length !== 1) report('not one run', `the firing at ${firing.position} has ${length} runs`);
  }
  for (const run of runs) {
    if (!firings.some((firing) => isRunOf(firing, run))) report('run without firing', `nothing fired for ${run.id}`);
  }
}

function checkTriggers(
  { triggers }: ObservedSchedule,
  triggered: StoredEvent[],
  runs: ScheduledRun[],
  report: ReportViolation,
): void {
  for (const trigger of triggers) {
    const firing = triggered.find(({ position }) => position === trigger.position);
    const hasRun = firing && runs.some((run) => run.id === trigger.run && isRunOf(firing, run));
    if (!hasRun) report('lost', `the trigger that was acknowledged at ${trigger.position} has no run ${trigger.run}`);
  }
}

function checkNoOverlap(runs: ScheduledRun[], report: ReportViolation): void {
  for (const [index, { id, start }] of runs.entries()) {
    const runBefore = runs[index - 1];
    if (!runBefore) continue;
    const endPosition = runBefore.end?.position ?? Infinity;
    if (endPosition > start.position) report('runs overlap', `${id} started before ${runBefore.id} had ended`);
  }
}

/** The schedule's runs, in the order in which they started. */
function runsOf({ id }: ObservedSchedule, log: readonly StoredEvent[]): ScheduledRun[] {
  const runEvents = log.filter(({ event }) => event.source.startsWith('/runs/'));
  const endsBySource = groupBy(eventsNamed(runEvents, 'terminated'), ({ event }) => event.source);
  const starts = eventsNamed(runEvents, 'initialized').filter(({ event }) => event.data.schedule === id);
  return starts.map((start) => {
    const { source } = start.event;
    return { id: source.slice('/runs/'.length), start, end: endsBySource.get(source)?.[0] };
  });
}

function isFiring(stored: StoredEvent): boolean {
  return stored.event.source.startsWith('/schedules/') && FIRING_EVENTS.includes(nameOf(stored));
}

function isRunOf({ event }: StoredEvent, { start }: ScheduledRun): boolean {
  return start.event.causationid === event.id && start.event.data.scheduledAt === event.data.time;
}

/** How many times an event stands for. Only `skipped` and `missed` can stand for several. */
function countOf({ event }: StoredEvent): number {
  return Number(event.data.count ?? 1);
}
