import type { RunSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { Freshness } from '../api/freshness.js';
import { hrefTo } from '../routing/navigation.js';
import { ApprovalButtons } from '../runs/approval-buttons.js';
import { QueuedReason } from '../runs/queued-reason.js';
import { MAX_CONCERNS_PER_CATEGORY, truncateConcerns, type Concern } from './concern.js';

/** The events that can change a run's concern. A run's many attempts and model calls are not among them. */
export const RUN_CONCERN_EVENTS =
  /\.(initialized|claimed|requeued|declined|asked|approved|rejected|awaited|resolved|suspended|unwinding|terminated)\./;

/** Runs that wait for a person, that no worker can run, that have failed, or that are queued. */
export async function readRunConcerns(freshness: Freshness): Promise<Concern[]> {
  const page = { ...freshness, limit: MAX_CONCERNS_PER_CATEGORY + 1 };
  const [asking, declined, queued, failed] = await Promise.all([
    client.runs.list({ ...page, asking: true, declined: false, oldestFirst: true }),
    client.runs.list({ ...page, declined: true, oldestFirst: true }),
    client.runs.list({ ...page, state: 'queued', asking: false, declined: false, oldestFirst: true }),
    client.runs.list({ ...page, outcome: 'failed' }),
  ]);

  const truncate = (concerns: Concern[], state: string, subject = 'More runs'): Concern[] =>
    truncateConcerns(concerns, { subject, href: hrefTo('runs', { state }) });
  return [
    ...truncate(asking.items.map(concernOfQuestion), 'waiting'),
    ...truncate(declined.items.map(concernOfDeclinedRun), 'queued', 'More runs that no worker can run'),
    ...truncate(failed.items.map(concernOfFailedRun), 'failed'),
    ...truncate(queued.items.map(concernOfQueuedRun), 'queued'),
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
