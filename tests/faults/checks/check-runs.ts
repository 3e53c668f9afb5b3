import type { FailureDetails, Provenance } from '@wakeline/domain';
import type { Execution, ModelCall, ObservedRun, StoredEvent, Violation } from '../history.js';
import { RESULT_MEMORY_KEY } from '../workloads/blueprints.js';
import { checkSteps } from './check-steps.js';
import { eventsNamed, groupBy, nameOf, reporterFor, timeMsOf, type ReportViolation } from './stored-events.js';

/** The phases in order. The event that begins a phase has the phase's name. */
const PHASES = ['initialized', 'loaded', 'planning', 'executing', 'reflecting', 'persisted', 'terminated'];
/** The events that may occur in only one phase. */
const REQUIRED_PHASES: Record<string, string> = {
  planned: 'planning',
  began: 'executing',
  attempted: 'executing',
  asked: 'executing',
  approved: 'executing',
  rejected: 'executing',
  reflected: 'reflecting',
};
/** A cancel needs no lease either. */
const EVENTS_WITHOUT_LEASE = ['initialized', 'claimed', 'approved', 'rejected'];
const LEASE_ENDING_EVENTS = ['requeued', 'asked', 'terminated'];
/** These events don't reset the count of workers that were lost in a row. */
export const EVENTS_WITHOUT_PROGRESS = ['claimed', 'requeued', 'began', 'warned', 'called'];
export const MAX_LOST_WORKERS = 3;
/** A run that reflects keeps a memory of its outcome. A successful run also keeps a memory of its result. */
const MEMORY_COUNT_BY_VERDICT = { succeeded: 2, failed: 1 };

/**
 * The fault suite's check of its runs. It compares what the clients were told, which programs really ran and what the
 * model was asked, with the log. It reads the events without the run's own fold.
 */
export function checkRuns(
  runs: readonly ObservedRun[],
  log: readonly StoredEvent[],
  executions: readonly Execution[],
  modelCalls: readonly ModelCall[],
): Violation[] {
  const violations: Violation[] = [];
  const eventsBySource = groupBy(log, ({ event }) => event.source);
  // A run also causes events on other entities: on its blueprint, and on its memories.
  const causedEventsByRun = groupBy(log, ({ event }) => (event.data.provenance as Provenance | undefined)?.run ?? '');
  const executionsByRun = groupBy(executions, ({ run }) => run);
  const callsByPrompt = groupBy(modelCalls, ({ asked }) => asked);

  for (const run of runs) {
    const report = reporterFor(run.id, violations);
    const events = eventsBySource.get(`/runs/${run.id}`) ?? [];
    const causedEvents = causedEventsByRun.get(run.id) ?? [];

    if (events[0]?.position !== run.position) report('lost', `its start is not at ${run.position}`);
    checkPhases(events, report);
    checkLeases(events, report);
    const result = checkSteps(run, events, { executions: executionsByRun.get(run.id) ?? [], callsByPrompt }, report);
    checkApproval(run, events, report);
    checkOutcome(run, events, report);
    checkCountedOnce(run, events, eventsNamed(causedEvents, 'used'), report);
    checkMemories(run, events, result, eventsNamed(causedEvents, 'remembered'), report);
    for (const id of run.forgotten) checkMemoryErased(id, eventsBySource.get(`/memories/${id}`) ?? [], report);
  }

  for (const [key, executionsWithKey] of groupBy(executions, ({ key }) => key)) {
    const runIds = new Set(executionsWithKey.map(({ run }) => run));
    if (runIds.size > 1) violations.push({ rule: 'idempotency key', detail: `several runs had ${key}` });
  }
  return violations;
}

/** The runs' line in the suite's report. */
export function summarizeRuns(
  runs: readonly ObservedRun[],
  log: readonly StoredEvent[],
  executions: readonly Execution[],
): string {
  const sources = new Set(runs.map(({ id }) => `/runs/${id}`));
  const events = log.filter(({ event }) => sources.has(event.source));
  const countEvents = (name: string): number => eventsNamed(events, name).length;
  const outcomes = [...groupBy(eventsNamed(events, 'terminated'), outcomeOf)].sort(([a], [b]) => a.localeCompare(b));
  const distinctAttempts = new Set(executions.map(({ run, step, attempt }) => `${run} ${step} ${attempt}`));
  const repeatedCount = executions.length - distinctAttempts.size;
  const forgottenCount = runs.flatMap(({ forgotten }) => forgotten).length;
  return (
    `${runs.length} runs: ${outcomes.map(([outcome, { length }]) => `${length} ${outcome}`).join(', ')}. ` +
    `${countEvents('attempted')} attempts at steps, ${countEvents('called')} model calls, ` +
    `${countEvents('approved')} approvals, ${forgottenCount} memories forgotten; ` +
    `${countEvents('requeued')} taken from a worker or given back, and ${repeatedCount} programs run again`
  );
}

function checkPhases(events: StoredEvent[], report: ReportViolation): void {
  let phase = '';
  for (const stored of events) {
    const name = nameOf(stored);
    if (!isAllowedInPhase(stored, phase)) {
      report('illegal phase', `${name}, at ${stored.position}, came after ${phase}`);
    }
    if (PHASES.includes(name)) phase = name;
  }
  if (phase !== 'terminated') report('run not ended', `it is ${phase || 'not in the log'}`);
}

function isAllowedInPhase(stored: StoredEvent, phase: string): boolean {
  if (phase === 'terminated') return false;

  const name = nameOf(stored);
  if (!PHASES.includes(name)) {
    const requiredPhase = REQUIRED_PHASES[name];
    return requiredPhase === undefined || requiredPhase === phase;
  }

  // A run skips phases only if it is cancelled, or fails before it executes.
  const phaseIndex = PHASES.indexOf(phase);
  const isFailure = name === 'terminated' && Boolean(failureReasonOf(stored));
  const isEarlyFailure = isFailure && phaseIndex < PHASES.indexOf('executing');
  return name === PHASES[phaseIndex + 1] || isCancel(stored) || isEarlyFailure;
}

function checkLeases(events: StoredEvent[], report: ReportViolation): void {
  let claim: StoredEvent | undefined;
  for (const stored of events) {
    const name = nameOf(stored);
    if (name === 'claimed' && claim) report('two holders', `the lease at ${stored.position} was granted over another`);

    const needsLease = !EVENTS_WITHOUT_LEASE.includes(name) && !isCancel(stored);
    if (needsLease && !isUnderClaim(stored, claim)) {
      report('stale lease', `${name}, at ${stored.position}, is of a lease that was over`);
    }

    if (name === 'claimed') claim = stored;
    else if (LEASE_ENDING_EVENTS.includes(name)) claim = undefined;
  }
  if (claim) report('stuck lease', 'it is still held');
}

/** Whether the event names the claim as its cause, and reports no work that began before the claim. */
function isUnderClaim(stored: StoredEvent, claim: StoredEvent | undefined): boolean {
  const { causationid, data } = stored.event;
  if (!claim || causationid !== claim.event.id) return false;
  const isEarlierWork = nameOf(stored) === 'attempted' && Date.parse(String(data.startedAt)) < timeMsOf(claim);
  return !isEarlierWork;
}

function checkApproval({ answer }: ObservedRun, events: StoredEvent[], report: ReportViolation): void {
  const answers = events.map(nameOf).filter((name) => name === 'approved' || name === 'rejected');
  if (answers.join() !== (answer ?? '')) {
    report('wrong answer', `it was ${answer}, and the log has [${answers.join()}]`);
  }
}

function checkOutcome(run: ObservedRun, events: StoredEvent[], report: ReportViolation): void {
  const [terminated] = eventsNamed(events, 'terminated');
  if (!terminated) return;
  const expected = expectedOutcomeOf(run, events);
  const actual = outcomeOf(terminated);
  if (actual !== expected) report('wrong outcome', `it should have ${expected}, and has ${actual}`);
}

function expectedOutcomeOf({ cancelled, answer }: ObservedRun, events: StoredEvent[]): string {
  if (cancelled) return 'cancelled';
  if (hasLostTooManyWorkers(events)) return 'failed: workers_lost';
  return answer === 'rejected' ? 'failed: rejected' : 'succeeded';
}

/** This is the only way in which faults may fail a run, and the log must show each of the expired leases. */
function hasLostTooManyWorkers(events: StoredEvent[]): boolean {
  let lostInARow = 0;
  for (const stored of events) {
    if (lostInARow >= MAX_LOST_WORKERS && failureReasonOf(stored) === 'workers_lost') return true;
    if (stored.event.data.trigger === 'lease_expired') lostInARow++;
    else if (!EVENTS_WITHOUT_PROGRESS.includes(nameOf(stored))) lostInARow = 0;
  }
  return false;
}

/**
 * A run is counted by a `used` event on its blueprint. A run cancelled between `reflected` and `persisted` may lack
 * one.
 */
function checkCountedOnce(
  { blueprint }: ObservedRun,
  events: StoredEvent[],
  uses: StoredEvent[],
  report: ReportViolation,
): void {
  const verdict = verdictOf(events);
  const minUses = eventsNamed(events, 'persisted').length;
  const maxUses = verdict ? 1 : 0;
  const isCorrect = ({ event }: StoredEvent): boolean =>
    event.source === `/blueprints/${blueprint}` && event.data.outcome === verdict;

  if (uses.length < minUses || uses.length > maxUses) report('not counted once', `it is counted ${uses.length} times`);
  else if (!uses.every(isCorrect)) report('not counted once', `it is not counted on ${blueprint} as ${verdict}`);
}

function checkMemories(
  run: ObservedRun,
  events: StoredEvent[],
  result: string | undefined,
  remembered: StoredEvent[],
  report: ReportViolation,
): void {
  const verdict = verdictOf(events);
  const expectedCount = verdict ? MEMORY_COUNT_BY_VERDICT[verdict] : 0;
  const rememberedIds = remembered.map(({ event }) => event.source.split('/')[2]);
  const createdIds = [...new Set([...rememberedIds, ...run.forgotten])].sort();
  const listedIds = eventsNamed(events, 'persisted')[0]?.event.data.memories as string[] | undefined;

  // A run that was cancelled before `persisted` lists no memories, and may have created only some.
  const hasExpectedIds = listedIds
    ? createdIds.length === expectedCount && createdIds.join() === listedIds.toSorted().join()
    : createdIds.length <= expectedCount;
  const hasDuplicateKey = new Set(remembered.map(({ event }) => event.data.key)).size < remembered.length;
  if (!hasExpectedIds || hasDuplicateKey) {
    const listed = listedIds?.join() ?? '';
    report('memories differ', `it should have ${expectedCount}, lists [${listed}] and has [${createdIds.join()}]`);
  }

  for (const { event } of remembered) {
    if (event.data.key === RESULT_MEMORY_KEY && event.data.text !== result) {
      report('memories differ', `it remembers ${JSON.stringify(event.data.text)}, which is not its last output`);
    }
  }
}

function checkMemoryErased(id: string, memoryEvents: StoredEvent[], report: ReportViolation): void {
  const names = memoryEvents.map(nameOf).join(', ');
  if (names !== 'forgotten, erased') report('not erased', `of the memory ${id}, the log has ${names || 'nothing'}`);
}

function isCancel(stored: StoredEvent): boolean {
  return nameOf(stored) === 'terminated' && stored.event.data.outcome === 'cancelled';
}

export function failureReasonOf({ event }: StoredEvent): string | undefined {
  return (event.data.error as FailureDetails | undefined)?.reason;
}

export function outcomeOf(terminated: StoredEvent): string {
  const outcome = String(terminated.event.data.outcome);
  return outcome === 'failed' ? `failed: ${failureReasonOf(terminated)}` : outcome;
}

/** What the run's reflection concluded, or undefined if the run never reflected. */
function verdictOf(events: StoredEvent[]): 'succeeded' | 'failed' | undefined {
  const [reflected] = eventsNamed(events, 'reflected');
  if (!reflected) return undefined;
  return reflected.event.data.goalMet ? 'succeeded' : 'failed';
}
