import type { AttemptReport } from '@wakeline/domain';
import { ASK, BLUEPRINTS, FLAKY, GATE, STEPS } from './blueprints.js';
import type { Execution, ModelCall, Started, Stored } from './history.js';
import { nameOf, timeOf, type Fault } from './stored.js';

/** What happened outside the log. */
export interface Outside {
  executions: readonly Execution[];
  /** By the prompt. */
  calls: ReadonlyMap<string, readonly ModelCall[]>;
}

/** One attempt at a step, from when the log made it due. */
interface Due {
  step: string;
  attempt: number;
  input: string;
  /** Under each of them it may have begun once. */
  leases: number;
  /** How often the log says that a cancel or the end of a lease cut it short. */
  cuts: number;
  report?: Stored;
  /** The claim that held the run at its report. */
  holder?: Stored | undefined;
  /** The model's answers that were recorded for it. */
  answers: Stored[];
}

/** Checks a run's attempts against its plan and against what ran. It gives the last step's output, if it has one. */
export function checkSteps(run: Started, stored: Stored[], outside: Outside, fault: Fault): string | undefined {
  const { dues, result } = follow(run, stored, fault);
  const { executions, calls } = outside;
  for (const due of dues) {
    if (due.step === ASK) checkPrompt(due, calls.get(due.input) ?? [], fault);
    else checkProgram(due, executions.filter(isOf(due)), fault);
  }
  for (const { step, attempt } of executions.filter((each) => !dues.some((due) => isOf(due)(each))))
    fault('extra execution', `attempt ${attempt} of ${step} ran, and was never due`);
  const pairs = new Set(executions.map(({ step, key }) => `${step} ${key}`));
  const count = (field: 'step' | 'key'): number => new Set(executions.map((each) => each[field])).size;
  if (pairs.size !== count('step') || pairs.size !== count('key') || executions.some(({ key }) => !key))
    fault('idempotency key', `each step must have one of its own, and they had ${[...pairs].join(', ')}`);
  return result;
}

function isOf(due: Due): (execution: Execution) => boolean {
  return ({ step, attempt }) => step === due.step && attempt === due.attempt;
}

function follow(run: Started, stored: Stored[], fault: Fault): { dues: Due[]; result: string | undefined } {
  const dues: Due[] = [];
  let [due, holder, result] = [] as [Due?, Stored?, string?];
  let [executing, allowed] = [false, run.blueprint !== BLUEPRINTS.gated.id];
  const open = (step: string, attempt: number, input: string): Due => {
    const leases = Number(step !== GATE || allowed);
    const opened = { step, attempt, input, leases, cuts: 0, answers: [] };
    dues.push(opened);
    return opened;
  };
  for (const each of stored) {
    const name = nameOf(each);
    if (name === 'executing' && !executing) [executing, due] = [true, open(STEPS[0], 1, run.word)];
    if (name === 'approved') allowed = true;
    if (name === 'rejected') due = undefined;
    if (name === 'claimed') holder = each;
    if (name === 'claimed' && due && (due.step !== GATE || allowed)) due.leases++;
    if (name === 'called' && !each.event.data.error) due?.answers.push(each);
    const cutShort = each.event.data.cutShort as Pick<Due, 'step' | 'attempt'> | undefined;
    if (due && cutShort?.step === due.step && cutShort.attempt === due.attempt) due.cuts++;
    if (name === 'reflecting' && due) fault('steps out of order', `it reflected while ${due.step} was due`);
    if (name !== 'attempted') continue;

    const { step, attempt, next, output } = each.event.data as AttemptReport;
    if (step !== due?.step || attempt !== due.attempt) {
      fault('steps out of order', `attempt ${attempt} of ${step}, at ${each.position}, was not due`);
      continue;
    }
    Object.assign(due, { report: each, holder });
    const following = STEPS.find((_, at) => STEPS[at - 1] === step);
    const text = typeof output === 'string' ? output : '';
    if (next === 'continue' && !following) result = text;
    if (next === 'retry') due = open(step, attempt + 1, due.input);
    else due = next === 'continue' && following ? open(following, 1, text) : undefined;
  }
  return { dues, result };
}

/** The report of an attempt that was made. One that gives up on lost workers makes none. */
function madeOf({ report }: Due): AttemptReport | undefined {
  const data = report?.event.data as AttemptReport | undefined;
  return data?.error?.reason === 'workers_lost' ? undefined : data;
}

function checkProgram(due: Due, executions: Execution[], fault: Fault): void {
  const { step, attempt, input, leases, cuts, report, holder } = due;
  const traced = cuts + Number(report !== undefined);
  const what = `attempt ${attempt} of ${step}`;
  if (executions.length > leases)
    fault('extra execution', `${what} ran ${executions.length} times in ${leases} leases`);
  else if (executions.length > traced)
    fault('attempt not traced', `${what} ran ${executions.length} times, and the trace has ${traced}`);
  for (const { beganMs, worker } of executions)
    if (report && beganMs > timeOf(report))
      fault('finished step repeated', `worker ${worker} began ${what} ${beganMs - timeOf(report)} ms after its report`);
  const made = madeOf(due);
  if (!made) return;
  const fails = step === FLAKY && attempt === 1;
  const sources = executions.filter(({ pid }) => fails || made.output === `${step}.${pid}(${input})`);
  if (made.status !== (fails ? 'failed' : 'succeeded') || sources.length === 0)
    return fault('wrong output', `${what} ${made.status} with ${JSON.stringify(made.error ?? made.output)}`);
  // An event names the lease that held the run, whoever sent it. The program knows whose it really was.
  const [, pid] = String(holder?.event.data.worker).split(':');
  if (!sources.some(({ worker }) => worker === pid))
    fault('stale lease', `${what} was reported by a worker that did not hold the run`);
}

function checkPrompt(due: Due, calls: readonly ModelCall[], fault: Fault): void {
  const { leases, answers, report } = due;
  if (calls.length > leases) fault('extra model call', `it made ${calls.length} calls in ${leases} leases`);
  const finished = answers[0] ?? report;
  if (answers.length > 1 || (finished && calls.some(({ beganMs }) => beganMs > timeOf(finished))))
    fault('finished call repeated', `the model was asked again after the event at ${finished?.position}`);
  const made = madeOf(due);
  if (made && (made.output !== answers[0]?.event.data.response || !calls.some(({ reply }) => reply === made.output)))
    fault('wrong output', `${ASK} has ${JSON.stringify(made.error ?? made.output)}, which is not the model's answer`);
}
