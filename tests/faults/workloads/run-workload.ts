import { setTimeout as sleep } from 'node:timers/promises';
import { isError, messageOf } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { Random } from '../../support/random.js';
import { until } from '../../support/until.js';
import type { Cluster } from '../cluster/cluster.js';
import { RECOVERY_TIMEOUT_MS } from '../cluster/recovery.js';
import type { ObservedRun, Violation } from '../history.js';
import { APPROVAL_STEP, BLUEPRINTS } from './blueprints.js';
import { asksOrHasEnded, hasEnded, RUN_TIMEOUT_MS, tryToCancel, waitForRun } from './run-requests.js';

const CLIENT_COUNT = 3;
const MAX_THINK_MS = 600;
/** This is about as long as a run takes, so that cancels meet every phase, and some come too late. */
const MAX_CANCEL_DELAY_MS = 2500;
/** What a client does to a run that it has started. An action is listed more than once to make it more likely. */
const ACTIONS = ['none', 'none', 'none', 'approve', 'approve', 'reject', 'cancel', 'cancel'] as const;
const FORGET_CHANCE = 0.3;
const GATED_CANCEL_CHANCE = 0.5;

/**
 * The fault suite's load on runs. Each client starts one run after another, over HTTP or NATS, and waits for each to
 * end. Every run is recorded in `runs`, for `checkRuns` to compare with the log.
 */
export class RunWorkload {
  readonly runs: ObservedRun[] = [];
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

  static async start(cluster: Cluster, token: string, seed: string): Promise<RunWorkload> {
    const { port } = await cluster.loadBalancer.openLink(new Random(`${seed} starters`));
    const connect = (url: string): Client => new Client({ url, token, retryMs: RUN_TIMEOUT_MS });
    const httpClient = connect(`http://127.0.0.1:${port}`);
    for (const definition of [BLUEPRINTS.open, BLUEPRINTS.gated]) {
      await httpClient.blueprints.publish(definition.id, { definition });
    }
    return new RunWorkload(httpClient, connect(cluster.natsUrl), seed);
  }

  /** Waits until every run has ended and every forgotten memory is erased. Returns the requests that got no answer. */
  async stop(): Promise<Violation[]> {
    this.isStopping = true;
    await Promise.all(this.clientLoops);
    // A timeout is ignored here, because the checks report what is not erased in more detail.
    await this.waitForErasures().catch(() => undefined);
    await this.natsClient.close();
    return this.violations;
  }

  private async waitForErasures(): Promise<void> {
    const pendingIds = new Set(this.runs.flatMap(({ forgotten }) => forgotten).reverse());
    await until(async () => {
      for (const id of pendingIds) {
        const { items } = await this.httpClient.events({ kind: 'memory', id, type: 'wakeline.memory.erased.v1' });
        if (items.length === 0) return false;
        pendingIds.delete(id);
      }
      return true;
    }, RECOVERY_TIMEOUT_MS);
  }

  private async runClient(number: number, seed: string): Promise<void> {
    const random = new Random(`${seed} starter ${number}`);
    const client = number % 2 === 0 ? this.httpClient : this.natsClient;

    for (let count = 0; !this.isStopping; count++) {
      const id = `run-${number}-${count}`;
      try {
        await this.driveRun(client, id, `runner-${number}`, random);
      } catch (error) {
        this.violations.push({ rule: 'no answer', detail: `${id}: ${messageOf(error)}` });
      }
      await sleep(random.between(0, MAX_THINK_MS));
    }
  }

  private async driveRun(client: Client, id: string, agent: string, random: Random): Promise<void> {
    const action = random.pick(ACTIONS);
    const shouldForget = random.chance(FORGET_CHANCE);
    const shouldAnswer = action === 'approve' || action === 'reject';
    const isGated = shouldAnswer || (action === 'cancel' && random.chance(GATED_CANCEL_CHANCE));
    const blueprint = isGated ? BLUEPRINTS.gated.id : BLUEPRINTS.open.id;
    const word = `word-of-${id}`;

    const { position } = await client.runs.start(id, { blueprint, agent, context: { word } });
    const run: ObservedRun = { id, blueprint, word, position, cancelled: false, forgotten: [] };
    this.runs.push(run);

    if (action === 'cancel') {
      await sleep(random.between(0, MAX_CANCEL_DELAY_MS));
      run.cancelled = await tryToCancel(client, id);
    }
    if (shouldAnswer && !hasEnded(await waitForRun(client, id, asksOrHasEnded))) {
      await client.runs[action](id, { step: APPROVAL_STEP });
      run.answer = action === 'approve' ? 'approved' : 'rejected';
    }

    await waitForRun(client, id, hasEnded);
    if (shouldForget) await forgetOneMemory(client, run, random);
  }
}

async function forgetOneMemory({ memories }: Client, run: ObservedRun, random: Random): Promise<void> {
  const { items } = await memories.list({ run: run.id });
  const [memory] = random.shuffle(items);
  if (!memory) return;

  try {
    await memories.forget(memory.id, {});
  } catch (error) {
    // An earlier attempt, whose answer was lost, may have forgotten the memory.
    if (!isError(error, 'not_found')) throw error;
  }
  run.forgotten.push(memory.id);
}
