import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, WakelineError } from '@wakeline/domain';
import { Client, type Reply } from '@wakeline/sdk';
import { agentPlayers, type Move, type Player } from './agents.js';
import type { Cluster } from './cluster.js';
import type { Operation, Violation } from './history.js';
import { Random } from '../support/random.js';

const CLIENTS = 24;
const THINK_MS = 100;
const GIVE_UP_MS = 120_000;
/** Each kind's workload. */
const WORKLOADS = [agentPlayers];

/** Concurrent clients, over both gateways and over NATS. Each tries a command again, under its key, until it is answered. */
export class Clients {
  readonly operations: Operation[] = [];
  readonly violations: Violation[] = [];
  /** Every attempt that failed, whether or not a retry made up for it. */
  readonly failures: { beganMs: number; error: string }[] = [];
  attempts = 0;
  /** How many commands were acknowledged with an event. */
  acknowledged = 0;
  private readonly gateways: Map<number, Client>;
  private readonly overNats: Client[];
  private readonly running: Promise<void>[];
  private readonly inHand = new Set<Promise<unknown>>();
  private stopping = false;

  constructor(
    private readonly cluster: Cluster,
    token: string,
    name: string,
    seed: string,
  ) {
    const connect = (url: string): Client => new Client({ url, token, retryMs: 0 });
    this.gateways = new Map(cluster.gateways.map(({ port }) => [port, connect(`http://127.0.0.1:${port}`)]));
    this.overNats = [1, 2, 3, 4].map(() => connect(cluster.natsUrl));
    const workloads = WORKLOADS.map((workload) => workload(name));
    this.running = Array.from({ length: CLIENTS }, (_, number) => {
      const random = new Random(`${seed} ${name} ${number}`);
      return this.play(
        workloads.map((join) => join(`client${number}`, random)),
        random,
        number % 3 === 0,
      );
    });
  }

  /** Resolves when each request that is now in hand has its answer. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.inHand);
  }

  /** Lets each client finish the command that it has in hand. */
  async stop(): Promise<void> {
    this.stopping = true;
    await Promise.all(this.running);
    await Promise.all(this.overNats.map((client) => client.close()));
  }

  private async play(players: Player[], random: Random, nats: boolean): Promise<void> {
    const way = (): Client =>
      (nats ? undefined : this.gateways.get(this.cluster.balancer.pick(random))) ?? random.pick(this.overNats);
    for (; !this.stopping; await sleep(random.between(0, THINK_MS))) {
      const player = random.pick(players);
      const move = player.next();
      const reply = await this.send(move, way);
      player.learn(move, reply);
      if (reply && random.next() < 0.05) await this.readBack(move, reply, way);
    }
  }

  private async send(move: Move, way: () => Client): Promise<Reply | undefined> {
    const { kind, id, verb, input } = move;
    const [key, beganMs] = [crypto.randomUUID(), Date.now()];
    let tries = 0;
    const record = (answer: Operation['answer']): void =>
      void this.operations.push({ ...move, key, beganMs, endedMs: Date.now(), retried: tries > 1, answer });
    try {
      const reply = await this.retry(() => (tries++, way().command(kind, id, verb, input, { idempotencyKey: key })));
      record({
        is: 'acknowledged',
        position: reply.position,
        revision: reply.revision,
        eventId: reply.event?.id ?? null,
      });
      if (reply.event) this.acknowledged++;
      return reply;
    } catch (error) {
      const refused = error instanceof WakelineError && (error.code === 'conflict' || error.code === 'not_found');
      record(
        refused ? { is: 'refused', reason: error.reason ?? error.code } : { is: 'failed', error: messageOf(error) },
      );
      return undefined;
    }
  }

  private async readBack(
    { kind, id }: Move,
    { position: minPosition, revision }: Reply,
    way: () => Client,
  ): Promise<void> {
    const read = async (): Promise<number[]> => {
      const entity = (await way().query(kind, 'get', { id, minPosition })) as { revision: number };
      const { items } = await way().events({ kind, id, minPosition, newestFirst: true, limit: 1 });
      return [entity.revision, items[0]?.event.revision ?? 0];
    };
    const seen = await this.retry(read).catch(messageOf);
    if (typeof seen === 'string' || Math.min(...seen) < revision)
      this.violations.push({
        rule: 'stale read',
        detail: `${id} was at revision ${revision}, and then read: ${String(seen)}`,
      });
  }

  private retry<T>(attempt: () => Promise<T>): Promise<T> {
    const answer = this.persist(attempt).finally(() => this.inHand.delete(answer));
    this.inHand.add(answer);
    return answer;
  }

  private async persist<T>(attempt: () => Promise<T>): Promise<T> {
    for (const giveUpMs = Date.now() + GIVE_UP_MS; ; await sleep(THINK_MS)) {
      const beganMs = Date.now();
      this.attempts++;
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof WakelineError && error.transient) || Date.now() > giveUpMs) throw error;
        this.failures.push({ beganMs, error: error.message });
      }
    }
  }
}
