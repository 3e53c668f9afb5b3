import { setTimeout as sleep } from 'node:timers/promises';
import { isError, messageOf } from '@wakeline/domain';
import { Client, type Reply } from '@wakeline/sdk';
import { Random } from '../../support/random.js';
import { until } from '../../support/until.js';
import type { Cluster } from '../cluster/cluster.js';
import { RECOVERY_TIMEOUT_MS } from '../cluster/recovery.js';
import type { BoardReply, Violation } from '../history.js';
import { BOARD_ID, itemIdOf, type Repository } from '../cluster/repository.js';

const AGENT_COUNT = 3;
const MAX_PAUSE_MS = 2000;
/** No cycle begins while this many items wait for the bundler. Otherwise a slow machine would end far behind. */
const MAX_BACKLOG = 3;
/** After this many cycles, the workload ends the bundler's lease. */
const CYCLES_PER_BUNDLER_LEASE = 3;
const BUNDLE_EVERY_MS = 1000;
const RETRY_TIMEOUT_MS = 120_000;
/** One item in this many fails the board's check. */
const BAD_ITEM_EVERY = 8;
/** One turn in this many releases its item instead of landing it. */
const RELEASE_EVERY = 7;

interface CodingAgent {
  agent: string;
  cloneDir: string;
  client: Client;
}

/**
 * The fault suite's load on a board. In one turn, a coding agent adds an item, pops, and then lands or releases what it
 * got. In each cycle all agents take a turn at the same moment, so that they race although the load is light. Every
 * acknowledged command is recorded in `replies`, for `checkBoard` to compare with the log.
 */
export class BoardWorkload {
  readonly replies: BoardReply[] = [];
  private readonly violations: Violation[] = [];
  private readonly loop: Promise<void>;
  private isStopping = false;
  private itemCount = 0;
  private turnCount = 0;

  private constructor(
    private readonly repository: Repository,
    private readonly httpClient: Client,
    private readonly natsClient: Client,
    private readonly agents: CodingAgent[],
    random: Random,
  ) {
    this.loop = this.runCycles(random).catch((error: unknown) => this.reportNoAnswer(BOARD_ID, error));
  }

  static async start(cluster: Cluster, token: string, seed: string): Promise<BoardWorkload> {
    const { port } = await cluster.loadBalancer.openLink(new Random(`${seed} coders' link`));
    const httpClient = new Client({ url: `http://127.0.0.1:${port}`, token, retryMs: RETRY_TIMEOUT_MS });
    const natsClient = new Client({ url: cluster.natsUrl, token, retryMs: RETRY_TIMEOUT_MS });
    await httpClient.boards.create(BOARD_ID, { bundleEveryMs: BUNDLE_EVERY_MS });

    const createAgent = async (number: number): Promise<CodingAgent> => {
      const agent = `coder-${number}`;
      const client = number % 2 === 0 ? httpClient : natsClient;
      return { agent, cloneDir: await cluster.repository.clone(agent), client };
    };
    const agents = await Promise.all(Array.from({ length: AGENT_COUNT }, (_, number) => createAgent(number)));
    return new BoardWorkload(cluster.repository, httpClient, natsClient, agents, new Random(`${seed} coders`));
  }

  /** Waits until the bundler has dealt with all landed work. Returns the requests that got no answer. */
  async stop(): Promise<Violation[]> {
    this.isStopping = true;
    await this.loop;

    // A pop that changed nothing is not stored, so a late attempt at that pop may have given the agent another item.
    await this.forEachAgent(async ({ agent, client }) => {
      const reply = await client.boards.release(BOARD_ID, { agent });
      this.record({ verb: 'release', agent, item: null }, reply);
    });

    // A timeout is ignored here, because the checks report what is stuck in more detail.
    await until(() => this.isBundlerIdle(), RECOVERY_TIMEOUT_MS).catch(() => undefined);
    await this.natsClient.close();
    return this.violations;
  }

  private async isBundlerIdle(): Promise<boolean> {
    const { boards } = this.httpClient;
    const openItems = await boards.items(BOARD_ID, { open: true, state: ['landed', 'bundled', 'merged'], limit: 1 });
    if (openItems.items.length > 0) return false;
    const openBundles = await boards.bundles(BOARD_ID, { open: true, limit: 1 });
    return openBundles.items.length === 0;
  }

  private async runCycles(random: Random): Promise<void> {
    let cyclesSinceLeaseEnded = 0;
    while (!this.isStopping) {
      const { ready, landed, bundled } = await this.httpClient.boards.get(BOARD_ID);
      if (bundled > 0 && cyclesSinceLeaseEnded >= CYCLES_PER_BUNDLER_LEASE) {
        cyclesSinceLeaseEnded = 0;
        await this.endBundlerLease();
      }
      if (landed + bundled < MAX_BACKLOG) {
        cyclesSinceLeaseEnded++;
        // Items that came back to the board take the place of new items. Otherwise they would pile up.
        await this.forEachAgent((agent, index) => this.takeTurn(agent, { shouldAddItem: index >= ready }));
      }
      await sleep(random.between(0, MAX_PAUSE_MS));
    }
  }

  /**
   * Few faults strike the worker that holds the board. This leaves that worker with a stale lease in the middle of a
   * bundle.
   */
  private async endBundlerLease(): Promise<void> {
    const lastClaim = { kind: 'board', id: BOARD_ID, type: 'wakeline.board.claimed.v1', newestFirst: true, limit: 1 };
    const [claim] = (await this.httpClient.events(lastClaim)).items;
    if (!claim) return;
    try {
      await this.httpClient.boards.resign(BOARD_ID, { lease: claim.event.id });
    } catch (error) {
      if (!isError(error, 'lease_lost')) throw error;
    }
  }

  private async takeTurn(
    { agent, cloneDir, client: { boards } }: CodingAgent,
    { shouldAddItem }: { shouldAddItem: boolean },
  ): Promise<void> {
    this.turnCount++;
    const shouldRelease = this.turnCount % RELEASE_EVERY === 0;

    if (shouldAddItem) {
      this.itemCount++;
      const item = itemIdOf(this.itemCount, this.itemCount % BAD_ITEM_EVERY === 0);
      const reply = await boards.add(BOARD_ID, { item, title: `Do ${item}` });
      this.record({ verb: 'add', agent, item }, reply);
    }

    // Two pops at once, under two keys and over both transports, would expose a race that gives the agent two items.
    const clients = [this.httpClient, this.natsClient];
    const pops = await Promise.all(clients.map((client) => client.boards.pop(BOARD_ID, { agent })));
    for (const pop of pops) this.record({ verb: 'pop', agent, item: pop.item }, pop);
    const assignment = pops.find(({ item }) => item);
    if (!assignment?.item || !assignment.branch) return;

    const { item } = assignment;
    if (shouldRelease) {
      const reply = await boards.release(BOARD_ID, { agent, item });
      this.record({ verb: 'release', agent, item }, reply);
    } else {
      const commit = await this.repository.commitAndPush(cloneDir, item, assignment.branch, assignment.commit);
      const reply = await boards.land(BOARD_ID, { agent, item, commit });
      this.record({ verb: 'land', agent, item, commit }, reply);
    }
  }

  /** Runs the action for all agents at once. An error is reported as a violation, and stops no other agent. */
  private async forEachAgent(action: (agent: CodingAgent, index: number) => Promise<void>): Promise<void> {
    const actions = this.agents.map((codingAgent, index) =>
      action(codingAgent, index).catch((error: unknown) => this.reportNoAnswer(codingAgent.agent, error)),
    );
    await Promise.all(actions);
  }

  private record(command: Omit<BoardReply, 'position' | 'eventId'>, reply: Reply): void {
    this.replies.push({ ...command, position: reply.position, eventId: reply.event?.id ?? null });
  }

  private reportNoAnswer(subject: string, error: unknown): void {
    this.violations.push({ rule: 'no answer', detail: `${subject}: ${messageOf(error)}` });
  }
}
