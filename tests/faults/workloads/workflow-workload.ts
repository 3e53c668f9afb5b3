import { setTimeout as sleep } from 'node:timers/promises';
import { isError, messageOf, type RunSummary } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { Random } from '../../support/random.js';
import type { Cluster } from '../cluster/cluster.js';
import type { ObservedWorkflow, Violation } from '../history.js';
import { asksOrHasEnded, hasEnded, RUN_TIMEOUT_MS, tryToCancel, waitForRun } from './run-requests.js';
import { APPROVAL_WAIT, PARENT_WORKFLOW, SIGNAL_COUNT, SIGNAL_NAME, THROTTLE, WORKFLOW_POOL } from './workflow-plan.js';

/** Two clients are the fewest whose runs can meet at the throttle. */
const CLIENT_COUNT = 2;
const MAX_THINK_MS = 1000;
/** Some signals come before their wait and are kept, and others find the run waiting. */
const MAX_SIGNAL_DELAY_MS = 1200;
/** This is about as long as a run takes, so that cancels meet every step and wait. */
const MAX_CANCEL_DELAY_MS = 3000;
/**
 * What a client does to its runs, in turn, so that even the few runs of a short suite have every action. A run that is
 * to be cancelled is also approved, if it gets so far.
 */
const ACTIONS = ['approve', 'cancel-in-child', 'reject', 'approve', 'cancel'] as const;
type Action = (typeof ACTIONS)[number];
/** Each client begins at another place in `ACTIONS`, and each with an approval. */
const ACTION_OFFSET = 3;
/** A workflow needs a new claim after each wait, so one run may be held up by many faults in a row. */
const WORKFLOW_TIMEOUT_MS = 300_000;
const THROTTLE_CHANCE = 0.5;

/**
 * The fault suite's load on workflows. Each client starts one run after another, over HTTP or NATS, and waits for each
 * to end. Every run is recorded in `runs`, for `checkWorkflows` to compare with the log.
 */
export class WorkflowWorkload {
  readonly runs: ObservedWorkflow[] = [];
  private readonly violations: Violation[] = [];
  private readonly clientLoops: Promise<void>[];
  private isStopping = false;

  private constructor(
    private readonly httpClient: Client,
    private readonly natsClient: Client,
    seed: string,
  ) {
    this.clientLoops = Array.from({ length: CLIENT_COUNT }, (_, number) => this.runClient(number, seed));
  }

  static async start(cluster: Cluster, token: string, seed: string): Promise<WorkflowWorkload> {
    const { port } = await cluster.loadBalancer.openLink(new Random(`${seed} travellers`));
    const connect = (url: string): Client => new Client({ url, token, retryMs: RUN_TIMEOUT_MS });
    return new WorkflowWorkload(connect(`http://127.0.0.1:${port}`), connect(cluster.natsUrl), seed);
  }

  /** Waits until every run has ended. Returns the requests that got no answer. */
  async stop(): Promise<Violation[]> {
    this.isStopping = true;
    await Promise.all(this.clientLoops);
    await this.natsClient.close();
    return this.violations;
  }

  private async runClient(number: number, seed: string): Promise<void> {
    const random = new Random(`${seed} traveller ${number}`);
    const client = number % 2 === 0 ? this.httpClient : this.natsClient;

    for (let count = 0; !this.isStopping; count++) {
      const id = `trip-${number}-${count}`;
      const action = ACTIONS[(number * ACTION_OFFSET + count) % ACTIONS.length];
      try {
        await this.driveRun(client, id, action, random);
      } catch (error) {
        this.violations.push({ rule: 'no answer', detail: `${id}: ${messageOf(error)}` });
      }
      await sleep(random.between(0, MAX_THINK_MS));
    }
  }

  private async driveRun(client: Client, id: string, action: Action | undefined, random: Random): Promise<void> {
    const throttle = random.chance(THROTTLE_CHANCE) ? THROTTLE : undefined;
    const signalDelaysMs = Array.from({ length: SIGNAL_COUNT }, () => random.between(0, MAX_SIGNAL_DELAY_MS));
    const word = `word-of-${id}`;

    const start = { workflow: PARENT_WORKFLOW, pool: WORKFLOW_POOL, input: word, throttle };
    const { position } = await client.runs.start(id, start);
    const run: ObservedWorkflow = { id, word, position, signals: [], cancelled: false };
    this.runs.push(run);

    const verb = action === 'reject' ? 'reject' : 'approve';
    await Promise.all([
      sendSignals(client, run, signalDelaysMs).then(() => answerWhenAsked(client, run, verb)),
      action === 'cancel' && cancelAfter(client, run, random.between(0, MAX_CANCEL_DELAY_MS)),
      action === 'cancel-in-child' && cancelInChild(client, run),
    ]);
    await waitForRun(client, id, hasEnded, WORKFLOW_TIMEOUT_MS);
  }
}

async function sendSignals({ runs }: Client, run: ObservedWorkflow, delaysMs: number[]): Promise<void> {
  for (const [index, delayMs] of delaysMs.entries()) {
    await sleep(delayMs);
    const value = `signal-${index}-of-${run.id}`;
    try {
      const { position } = await runs.signal(run.id, { name: SIGNAL_NAME, value });
      run.signals.push({ value, position });
    } catch (error) {
      if (isError(error, 'ended')) return;
      throw error;
    }
  }
}

async function answerWhenAsked(client: Client, run: ObservedWorkflow, verb: 'approve' | 'reject'): Promise<void> {
  if (hasEnded(await waitForRun(client, run.id, asksOrHasEnded, WORKFLOW_TIMEOUT_MS))) return;
  try {
    await client.runs[verb](run.id, { step: APPROVAL_WAIT });
    run.answer = verb === 'approve' ? 'approved' : 'rejected';
  } catch (error) {
    // A cancel may have come since the question was read.
    if (!isError(error, 'no_question')) throw error;
  }
}

async function cancelInChild(client: Client, run: ObservedWorkflow): Promise<void> {
  const hasChild = ({ waits }: RunSummary): boolean => waits.some(({ kind }) => kind === 'child');
  await waitForRun(client, run.id, (summary) => hasChild(summary) || asksOrHasEnded(summary), WORKFLOW_TIMEOUT_MS);
  run.cancelled = await tryToCancel(client, run.id);
}

async function cancelAfter(client: Client, run: ObservedWorkflow, delayMs: number): Promise<void> {
  await sleep(delayMs);
  run.cancelled = await tryToCancel(client, run.id);
}
