import type { FailureDetails, Provenance } from '@wakeline/domain';
import { RESULT } from './blueprints.js';
import { checkSteps } from './check-steps.js';
import type { Execution, ModelCall, Started, Stored, Violation } from './history.js';
import { grouped, named, nameOf, timeOf, type Fault } from './stored.js';

const PHASES = ['initialized', 'loaded', 'planning', 'executing', 'reflecting', 'persisted', 'terminated'];
/** The events that only one phase may have. */
const PHASE_OF: Record<string, string> = {
  ...{ planned: 'planning', began: 'executing', attempted: 'executing', reflected: 'reflecting' },
  ...{ asked: 'executing', approved: 'executing', rejected: 'executing' },
};
/** With a cancel, the events that need no lease. */
const UNLEASED = ['initialized', 'claimed', 'approved', 'rejected'];
const MAX_LOST = 3;

/** Compares what clients were told, and what programs and the model saw, with the log. It reads events without the fold. */
export function checkRuns(
  runs: readonly Started[],
  log: readonly Stored[],
  executions: readonly Execution[],
  modelCalls: readonly ModelCall[],
): Violation[] {
  const violations: Violation[] = [];
  const bySource = grouped(log, ({ event }) => event.source);
  const byRun = grouped(log, ({ event }) => (event.data.provenance as Provenance | undefined)?.run ?? '');
  const [ran, calls] = [grouped(executions, ({ run }) => run), grouped(modelCalls, ({ asked }) => asked)];
  for (const run of runs) {
    const fault: Fault = (rule, detail) => void violations.push({ rule, detail: `${run.id}: ${detail}` });
    const [stored, traces] = [bySource.get(`/runs/${run.id}`) ?? [], byRun.get(run.id) ?? []];
    if (stored[0]?.position !== run.position) fault('lost', `its start is not at ${run.position}`);
    checkPhases(stored, fault);
    checkLeases(stored, fault);
    const result = checkSteps(run, stored, { executions: ran.get(run.id) ?? [], calls }, fault);
    checkOutcome(run, stored, fault);
    checkUse(run, stored, named(traces, 'used'), fault);
    checkMemories(run, stored, result, named(traces, 'remembered'), fault);
    for (const id of run.forgotten) {
      const left = (bySource.get(`/memories/${id}`) ?? []).map(nameOf).join(', ');
      if (left !== 'forgotten, erased') fault('not erased', `of the memory ${id}, the log has ${left || 'nothing'}`);
    }
  }
  for (const [key, sharing] of grouped(executions, ({ key }) => key))
    if (new Set(sharing.map(({ run }) => run)).size > 1)
      violations.push({ rule: 'idempotency key', detail: `several runs had ${key}` });
  return violations;
}

function isCancel(stored: Stored): boolean {
  return nameOf(stored) === 'terminated' && stored.event.data.outcome === 'cancelled';
}

function reasonOf(stored: Stored | undefined): string | undefined {
  return (stored?.event.data.error as FailureDetails | undefined)?.reason;
}

function checkPhases(stored: Stored[], fault: Fault): void {
  let phase = '';
  for (const each of stored) {
    const [name, at] = [nameOf(each), PHASES.indexOf(phase)];
    const early = isCancel(each) || (name === 'terminated' && reasonOf(each) && at < PHASES.indexOf('executing'));
    const legal = PHASES.includes(name) ? early || name === PHASES[at + 1] : (PHASE_OF[name] ?? phase) === phase;
    if (!legal || phase === 'terminated') fault('illegal phase', `${name}, at ${each.position}, came after ${phase}`);
    if (PHASES.includes(name)) phase = name;
  }
  if (phase !== 'terminated') fault('run not ended', `it is ${phase || 'not in the log'}`);
}

function checkLeases(stored: Stored[], fault: Fault): void {
  let lease: Stored | undefined;
  for (const each of stored) {
    const [name, { position, event }] = [nameOf(each), each];
    if (name === 'claimed' && lease) fault('two holders', `the lease at ${position} was granted over another`);
    const begunBefore = lease && name === 'attempted' && Date.parse(String(event.data.startedAt)) < timeOf(lease);
    if (!UNLEASED.includes(name) && !isCancel(each) && (!lease || event.causationid !== lease.event.id || begunBefore))
      fault('stale lease', `${name}, at ${position}, is of a lease that was over`);
    if (name === 'claimed') lease = each;
    else if (['requeued', 'asked', 'terminated'].includes(name)) lease = undefined;
  }
  if (lease) fault('stuck lease', 'it is still held');
}

/** Faults may fail a run in one way only, and then the log must show the workers that were lost. */
function checkOutcome({ cancelled, answer }: Started, stored: Stored[], fault: Fault): void {
  let [silent, gaveUp] = [0, false];
  for (const each of stored) {
    gaveUp ||= silent >= MAX_LOST && reasonOf(each) === 'workers_lost';
    if (each.event.data.trigger === 'lease_expired') silent++;
    else if (!['claimed', 'requeued', 'began', 'warned', 'called'].includes(nameOf(each))) silent = 0;
  }
  const answers = stored.map(nameOf).filter((name) => name === 'approved' || name === 'rejected');
  if (answers.join() !== (answer ?? '')) fault('wrong answer', `it was ${answer}, and the log has [${answers.join()}]`);
  const [end] = named(stored, 'terminated');
  if (!end) return;
  const failure = gaveUp ? 'workers_lost' : answer === 'rejected' ? 'rejected' : undefined;
  const expected = cancelled ? 'cancelled' : failure ? `failed: ${failure}` : 'succeeded';
  const outcome = endingOf(end);
  if (outcome !== expected) fault('wrong outcome', `it should have ${expected}, and has ${outcome}`);
}

function endingOf(end: Stored): string {
  const outcome = String(end.event.data.outcome);
  return outcome === 'failed' ? `failed: ${reasonOf(end)}` : outcome;
}

function verdictOf(stored: Stored[]): string | undefined {
  const [reflected] = named(stored, 'reflected');
  return reflected && (reflected.event.data.goalMet ? 'succeeded' : 'failed');
}

/** A run that is cancelled between its reflection and `persisted` may have been counted, or not. */
function checkUse({ blueprint }: Started, stored: Stored[], uses: Stored[], fault: Fault): void {
  const verdict = verdictOf(stored);
  if (uses.length < named(stored, 'persisted').length || uses.length > Number(verdict !== undefined))
    fault('not counted once', `it is counted ${uses.length} times`);
  else if (uses.some(({ event }) => event.source !== `/blueprints/${blueprint}` || event.data.outcome !== verdict))
    fault('not counted once', `it is not counted on ${blueprint} as ${verdict}`);
}

function checkMemories(run: Started, stored: Stored[], result: string | undefined, kept: Stored[], fault: Fault): void {
  // One of the outcome, and for a run that succeeded one of its result.
  const due = { succeeded: 2, failed: 1 }[verdictOf(stored) ?? ''] ?? 0;
  const made = [...new Set([...kept.map(({ event }) => event.source.split('/')[2]), ...run.forgotten])].sort();
  const listed = named(stored, 'persisted')[0]?.event.data.memories as string[] | undefined;
  const whole = listed ? made.length === due && made.join() === listed.toSorted().join() : made.length <= due;
  if (!whole || new Set(kept.map(({ event }) => event.data.key)).size < kept.length)
    fault('memories differ', `it should have ${due}, lists [${listed?.join() ?? ''}] and has [${made.join()}]`);
  for (const { event } of kept)
    if (event.data.key === RESULT && event.data.text !== result)
      fault('memories differ', `it remembers ${JSON.stringify(event.data.text)}, which is not its last output`);
}

/** How the runs went, for the report. */
export function runTotals(runs: readonly Started[], log: readonly Stored[], executions: readonly Execution[]): string {
  const own = log.filter(({ event }) => event.source.startsWith('/runs/'));
  const endings = [...grouped(named(own, 'terminated'), endingOf)].sort(([a], [b]) => a.localeCompare(b));
  const again = executions.length - grouped(executions, ({ run, step, attempt }) => `${run} ${step} ${attempt}`).size;
  return (
    `${runs.length} runs: ${endings.map(([ending, { length }]) => `${length} ${ending}`).join(', ')}. ` +
    `${named(own, 'attempted').length} attempts at steps, ${named(own, 'called').length} model calls, ` +
    `${named(own, 'approved').length} approvals, ${runs.flatMap(({ forgotten }) => forgotten).length} memories forgotten; ` +
    `${named(own, 'requeued').length} taken from a worker or given back, and ${again} programs run again`
  );
}
