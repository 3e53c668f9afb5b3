import { setTimeout as sleep } from 'node:timers/promises';
import { isError, messageOf } from '@wakeline/domain';
import { Client, type Reply } from '@wakeline/sdk';
import { until } from '../support/until.js';
import type { Cluster } from './cluster.js';
import type { BoardReply, Violation } from './history.js';
import { Link } from './cluster/link.js';
import { RECOVERY_MS } from './observe.js';
import { Random } from '../support/random.js';
import { BOARD_ID, itemId, type Repository } from './cluster/repository.js';

const CODERS = 3;
const REST_MS = 2000;
/** No turn begins while this many items wait for the bundler, or a slow machine would end far behind. */
const BACKLOG = 3;
/** After this many turns together, the bundler loses its lease. */
const OUST_EVERY = 3;
const BUNDLE_EVERY_MS = 1000;
const GIVE_UP_MS = 120_000;
/** One item in this many fails the check. */
const BAD_EVERY = 8;
/** One turn in this many ends in a release. */
const RELEASE_EVERY = 7;

interface Coder {
  agent: string;
  dir: string;
  client: Client;
}

/**
 * Agents that add items to one board, pop, commit, and land or release. They begin each turn together, so that they
 * race although the load is light.
 */
export class Coders {
  readonly replies: BoardReply[] = [];
  private readonly violations: Violation[] = [];
  private readonly running: Promise<void>;
  private stopping = false;
  private added = 0;
  private turns = 0;

  private constructor(
    private readonly repository: Repository,
    private readonly overHttp: Client,
    private readonly overNats: Client,
    private readonly coders: Coder[],
    random: Random,
  ) {
    this.running = this.play(random).catch(
      (error: unknown) => void this.violations.push({ rule: 'no answer', detail: `${BOARD_ID}: ${messageOf(error)}` }),
    );
  }

  static async start(cluster: Cluster, token: string, seed: string): Promise<Coders> {
    const random = new Random(`${seed} coders' link`);
    const { port } = await Link.to(() => cluster.balancer.pick(random));
    const connect = (url: string): Client => new Client({ url, token, retryMs: GIVE_UP_MS });
    const [overHttp, overNats] = [connect(`http://127.0.0.1:${port}`), connect(cluster.natsUrl)];
    await overHttp.boards.create(BOARD_ID, { bundleEveryMs: BUNDLE_EVERY_MS });
    const join = async (_: unknown, number: number): Promise<Coder> => {
      const agent = `coder-${number}`;
      return { agent, dir: await cluster.repository.clone(agent), client: number % 2 === 0 ? overHttp : overNats };
    };
    const coders = await Promise.all(Array.from({ length: CODERS }, join));
    return new Coders(cluster.repository, overHttp, overNats, coders, new Random(`${seed} coders`));
  }

  /** Waits until the bundler has dealt with all that has landed. */
  async stop(): Promise<Violation[]> {
    this.stopping = true;
    await this.running;
    // A pop that changed nothing is not stored, so a late attempt at it may have given the agent another item.
    await this.all(async ({ agent, client }) =>
      this.keep({ verb: 'release', agent, item: null }, await client.boards.release(BOARD_ID, { agent })),
    );
    const { boards } = this.overHttp;
    // What never comes true here, the checker names.
    await until(async () => {
      const { items } = await boards.items(BOARD_ID, { open: true, state: ['landed', 'bundled', 'merged'], limit: 1 });
      return items.length === 0 && (await boards.bundles(BOARD_ID, { open: true, limit: 1 })).items.length === 0;
    }, RECOVERY_MS).catch(() => undefined);
    await this.overNats.close();
    return this.violations;
  }

  private async play(random: Random): Promise<void> {
    for (let sinceOusted = 0; !this.stopping; await sleep(random.between(0, REST_MS))) {
      const { ready, landed, bundled } = await this.overHttp.boards.get(BOARD_ID);
      if (bundled > 0 && sinceOusted >= OUST_EVERY) {
        sinceOusted = 0;
        await this.oust();
      }
      if (landed + bundled >= BACKLOG) continue;
      sinceOusted++;
      // Items that came back take the place of new ones, or they would pile up.
      await this.all((coder, number) => this.turn(coder, number >= ready));
    }
  }

  /** Few faults strike the worker that has the board. This leaves one in the middle of a bundle with a stale lease. */
  private async oust(): Promise<void> {
    const claims = { kind: 'board', id: BOARD_ID, type: 'wakeline.board.claimed.v1', newestFirst: true, limit: 1 };
    for (const { event } of (await this.overHttp.events(claims)).items)
      await this.overHttp.boards
        .resign(BOARD_ID, { lease: event.id })
        .catch((error: Error) => isError(error, 'lease_lost') || Promise.reject(error));
  }

  private async all(work: (coder: Coder, number: number) => Promise<void>): Promise<void> {
    const attempt = (coder: Coder, number: number): Promise<void> =>
      work(coder, number).catch(
        (error: unknown) =>
          void this.violations.push({ rule: 'no answer', detail: `${coder.agent}: ${messageOf(error)}` }),
      );
    await Promise.all(this.coders.map(attempt));
  }

  private async turn({ agent, dir, client: { boards } }: Coder, adds: boolean): Promise<void> {
    const releases = ++this.turns % RELEASE_EVERY === 0;
    if (adds) {
      const number = ++this.added;
      const item = itemId(String(number), number % BAD_EVERY === 0);
      this.keep({ verb: 'add', agent, item }, await boards.add(BOARD_ID, { item, title: `Do ${item}` }));
    }
    // Two at once, under two keys and by two ways, give the agent a chance to get two items.
    const pops = await Promise.all([this.overHttp, this.overNats].map((way) => way.boards.pop(BOARD_ID, { agent })));
    for (const pop of pops) this.keep({ verb: 'pop', agent, item: pop.item }, pop);
    const taken = pops.find(({ item }) => item);
    if (!taken?.item || !taken.branch) return;
    const { item } = taken;
    if (releases) return this.keep({ verb: 'release', agent, item }, await boards.release(BOARD_ID, { agent, item }));
    const commit = await this.repository.commitAndPush(dir, item, taken.branch, taken.commit);
    this.keep({ verb: 'land', agent, item, commit }, await boards.land(BOARD_ID, { agent, item, commit }));
  }

  private keep(sent: Omit<BoardReply, 'position' | 'eventId'>, reply: Reply): void {
    this.replies.push({ ...sent, position: reply.position, eventId: reply.event?.id ?? null });
  }
}
