import { setTimeout as sleep } from 'node:timers/promises';
import { isError, messageOf, type RunSummary } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { until } from '../support/until.js';
import { BLUEPRINTS, GATE } from './blueprints.js';
import type { Cluster } from './cluster.js';
import type { Started, Violation } from './history.js';
import { Link } from './cluster/link.js';
import { RECOVERY_MS } from './observe.js';
import { Random } from '../support/random.js';

type RunState = RunSummary['state'];

const STARTERS = 3;
const THINK_MS = 600;
const LOOK_MS = 300;
/** About as long as a run takes, so that cancels meet every phase, and some come too late. */
const CANCEL_MS = 2500;
const GIVE_UP_MS = 120_000;
const FATES = ['leave', 'leave', 'leave', 'approve', 'approve', 'reject', 'cancel', 'cancel'] as const;

/** Clients that start one run after another, over HTTP and NATS, and see each to its end. */
export class Starters {
  readonly started: Started[] = [];
  private readonly violations: Violation[] = [];
  private readonly running: Promise<void>[];
  private stopping = false;

  private constructor(
    private readonly overHttp: Client,
    private readonly overNats: Client,
    seed: string,
  ) {
    this.running = Array.from({ length: STARTERS }, async (_, number) => {
      const [random, client] = [new Random(`${seed} starter ${number}`), number % 2 === 0 ? overHttp : overNats];
      for (let count = 0; !this.stopping; count++) {
        const id = `run-${number}-${count}`;
        await this.run(client, id, `runner-${number}`, random).catch(
          (error: unknown) => void this.violations.push({ rule: 'no answer', detail: `${id}: ${messageOf(error)}` }),
        );
        await sleep(random.between(0, THINK_MS));
      }
    });
  }

  static async start(cluster: Cluster, token: string, seed: string): Promise<Starters> {
    const random = new Random(`${seed} starters`);
    const { port } = await Link.to(() => cluster.balancer.pick(random));
    const connect = (url: string): Client => new Client({ url, token, retryMs: GIVE_UP_MS });
    const overHttp = connect(`http://127.0.0.1:${port}`);
    for (const definition of Object.values(BLUEPRINTS))
      await overHttp.blueprints.publish(definition.id, { definition });
    return new Starters(overHttp, connect(cluster.natsUrl), seed);
  }

  /** Waits until every run has ended and every erasure is done. */
  async stop(): Promise<Violation[]> {
    this.stopping = true;
    await Promise.all(this.running);
    const owed = this.started.flatMap(({ forgotten }) => forgotten);
    const erased = async (id: string): Promise<boolean> =>
      (await this.overHttp.events({ kind: 'memory', id, type: 'wakeline.memory.erased.v1' })).items.length > 0;
    // What never comes true here, the checker names.
    await until(async () => {
      for (let id; (id = owed.at(-1)) && (await erased(id));) owed.pop();
      return owed.length === 0;
    }, RECOVERY_MS).catch(() => undefined);
    await this.overNats.close();
    return this.violations;
  }

  private async run(client: Client, id: string, agent: string, random: Random): Promise<void> {
    const { runs, memories } = client;
    const [fate, forgets, word] = [random.pick(FATES), random.next() < 0.3, `word-of-${id}`];
    const answers = fate === 'approve' || fate === 'reject';
    const gated = answers || (fate === 'cancel' && random.next() < 0.5);
    const blueprint = BLUEPRINTS[gated ? 'gated' : 'open'].id;
    const { position } = await runs.start(id, { blueprint, agent, context: { word } });
    const started: Started = { id, blueprint, word, position, cancelled: false, forgotten: [] };
    this.started.push(started);

    if (fate === 'cancel') {
      await sleep(random.between(0, CANCEL_MS));
      started.cancelled = await runs.cancel(id, {}).then(
        () => true,
        (error: Error) => (isError(error, 'invalid_transition') ? false : Promise.reject(error)),
      );
    }
    if (answers && (await this.reaches(client, id, ['waiting', 'ended'])) === 'waiting') {
      await runs[fate](id, { step: GATE });
      started.answer = fate === 'approve' ? 'approved' : 'rejected';
    }
    await this.reaches(client, id, ['ended']);
    const [memory] = forgets ? random.shuffle((await memories.list({ run: id })).items) : [];
    if (!memory) return;
    // An attempt whose answer was lost may have forgotten it.
    await memories.forget(memory.id, {}).catch((error: Error) => isError(error, 'not_found') || Promise.reject(error));
    started.forgotten.push(memory.id);
  }

  /** It looks less often than `until`, to keep the load light. */
  private async reaches({ runs }: Client, id: string, wanted: RunState[]): Promise<RunState> {
    for (const deadline = performance.now() + GIVE_UP_MS; ; await sleep(LOOK_MS)) {
      const { state, phase } = await runs.get(id);
      if (wanted.includes(state)) return state;
      if (performance.now() > deadline) throw new Error(`it is still ${phase}, and ${state}`);
    }
  }
}
