import type { Page, RunSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { Freshness } from '../api/freshness.js';
import { hrefTo } from '../routing/navigation.js';
import { ApprovalButtons } from '../runs/approval-buttons.js';
import { QueuedReason } from '../runs/queued-reason.js';
import { formatNumber } from '../ui/format.js';
import { MAX_CONCERNS_PER_CATEGORY, truncateConcerns, type Concern } from './concern.js';

/** The server can't filter runs by `question` or `declinedBy`, so this many open runs of each state are searched. */
const MAX_SEARCHED_RUNS = 500;

/** The events that can change a run's concern. A run's many attempts and model calls are not among them. */
export const RUN_CONCERN_EVENTS =
  /\.(initialized|claimed|requeued|declined|asked|approved|rejected|awaited|resolved|suspended|unwinding|terminated)\./;

/** Runs that wait for a person, that no worker can run, that have failed, or that are queued. */
export async function readRunConcerns(freshness: Freshness): Promise<Concern[]> {
  const readOldest = (state: RunSummary['state']): Promise<Page<RunSummary>> =>
    client.runs.list({ ...freshness, state, oldestFirst: true, limit: MAX_SEARCHED_RUNS });
  const [waiting, running, queued, failed] = await Promise.all([
    readOldest('waiting'),
    readOldest('running'),
    readOldest('queued'),
    client.runs.list({ ...freshness, outcome: 'failed', limit: MAX_CONCERNS_PER_CATEGORY + 1 }),
  ]);

  // One branch of a run may ask a person while another branch runs. A run that only sleeps needs nobody.
  // A run that changes its state between the queries is in two lists, and must be shown once.
  const openRuns = new Map([...waiting.items, ...running.items, ...queued.items].map((run) => [run.id, run]));
  const asking = [...openRuns.values()].filter(({ question, declinedBy }) => question && !declinedBy);
  const declined = queued.items.filter(({ declinedBy }) => declinedBy);
  const unclaimed = queued.items.filter(({ question, declinedBy }) => !question && !declinedBy);

  const truncate = (concerns: Concern[], state: string, subject = 'More runs'): Concern[] =>
    truncateConcerns(concerns, { subject, href: hrefTo('runs', { state }) });
  return [
    ...truncate(asking.map(concernOfQuestion), 'waiting'),
    ...(waiting.next === null ? [] : [concernOfUnsearchedRuns()]),
    ...truncate(declined.map(concernOfDeclinedRun), 'queued', 'More runs that no worker can run'),
    ...truncate(failed.items.map(concernOfFailedRun), 'failed'),
    ...truncate(unclaimed.map(concernOfQueuedRun), 'queued'),
  ];
}

function linkTo({ id, updatedAt }: RunSummary): Pick<Concern, 'subject' | 'href' | 'since'> {
  return { subject: `Run ${id}`, href: hrefTo(`runs/${id}`), since: updatedAt };
}

function concernOfQuestion(run: RunSummary): Concern {
  const { id, question, waits, updatedAt } = run;
  // An approval that is a wait may need an answer, and only the run's page has the form for that.
  const answerLink = (
    <a className="button" href={hrefTo(`runs/${id}`)} aria-label={`Answer ${id}`}>
      Answer
    </a>
  );
  return {
    ...linkTo(run),
    tone: 'attention',
    status: `waits for a person at ${question?.step}`,
    detail: question?.message,
    since: waits.find(({ step }) => step === question?.step)?.since ?? updatedAt,
    actions: waits.length > 0 ? answerLink : <ApprovalButtons run={run} />,
  };
}

function concernOfUnsearchedRuns(): Concern {
  return {
    tone: 'neutral',
    subject: 'Newer waiting runs',
    href: hrefTo('runs', { state: 'waiting' }),
    status: 'may wait for a person too',
    detail: `Only the ${formatNumber(MAX_SEARCHED_RUNS)} oldest were checked`,
  };
}

function concernOfDeclinedRun(run: RunSummary): Concern {
  const status = 'has no worker that can run it';
  return { ...linkTo(run), tone: 'attention', status, detail: <QueuedReason run={run} /> };
}

function concernOfFailedRun(run: RunSummary): Concern {
  const status = run.error?.step ? `failed at ${run.error.step}` : 'failed';
  return { ...linkTo(run), tone: 'bad', status, detail: run.error?.message };
}

function concernOfQueuedRun(run: RunSummary): Concern {
  // `agent_held` means that a worker gave the run back because the run's agent was paused or stopped.
  const status = run.requeued === 'agent_held' ? 'is on hold' : 'waits for a worker';
  return { ...linkTo(run), tone: 'pending', status, detail: <QueuedReason run={run} /> };
}
