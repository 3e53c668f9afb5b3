import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, WakelineError } from '@wakeline/domain';
import { Client, type Reply } from '@wakeline/sdk';
import { Random } from '../../support/random.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Operation, Violation } from '../history.js';
import { agentCommandGenerators, type CommandGenerator, type GeneratedCommand } from './agent-commands.js';

const CLIENT_COUNT = 24;
const NATS_CONNECTION_COUNT = 4;
/** One client in this many uses NATS, and the others HTTP. */
const NATS_CLIENT_EVERY = 3;
const MAX_THINK_MS = 100;
const RETRY_DELAY_MS = 100;
const RETRY_TIMEOUT_MS = 120_000;
const READ_BACK_CHANCE = 0.05;
/** One entry for each kind that this workload sends commands to. */
const GENERATOR_FACTORIES = [agentCommandGenerators];

/**
 * The fault suite's main load: concurrent clients that send random commands, through both gateways and over NATS. Each
 * client retries a command under the same idempotency key until it is answered. Every command is recorded in
 * `operations`, for `checkCommands` to compare with the log.
 */
export class CommandWorkload {
  readonly operations: Operation[] = [];
  /** Every attempt that failed and was retried. */
  readonly failedAttempts: { beganMs: number; error: string }[] = [];
  attemptCount = 0;
  /** How many commands were acknowledged with an event. */
  acknowledgedCount = 0;
  private readonly violations: Violation[] = [];
  private readonly httpClientsByPort: Map<number, Client>;
  private readonly natsClients: Client[];
  private readonly clientLoops: Promise<void>[];
  private readonly requestsInFlight = new Set<Promise<unknown>>();
  private isStopping = false;

  /** The clients start at once. The id of every entity that they use begins with `idPrefix`. */
  constructor(
    private readonly cluster: Cluster,
    token: string,
    idPrefix: string,
    seed: string,
  ) {
    // The SDK's own retries are off, so that every attempt is counted here.
    const connect = (url: string): Client => new Client({ url, token, retryMs: 0 });
    this.httpClientsByPort = new Map(cluster.gateways.map(({ port }) => [port, connect(`http://127.0.0.1:${port}`)]));
    this.natsClients = Array.from({ length: NATS_CONNECTION_COUNT }, () => connect(cluster.natsUrl));

    const factories = GENERATOR_FACTORIES.map((createFactory) => createFactory(idPrefix));
    this.clientLoops = Array.from({ length: CLIENT_COUNT }, (_, number) => {
      const random = new Random(`${seed} ${idPrefix} ${number}`);
      const generators = factories.map((createGenerator) => createGenerator(`client${number}`, random));
      return this.runClient(generators, random, number % NATS_CLIENT_EVERY === 0);
    });
  }

  /** Resolves when each request that is in flight now has its final answer. */
  async waitForRequestsInFlight(): Promise<void> {
    await Promise.allSettled(this.requestsInFlight);
  }

  /** Lets each client finish its current command. Returns the stale reads that the clients noticed. */
  async stop(): Promise<Violation[]> {
    this.isStopping = true;
    await Promise.all(this.clientLoops);
    await Promise.all(this.natsClients.map((client) => client.close()));
    return this.violations;
  }

  private async runClient(generators: CommandGenerator[], random: Random, usesNats: boolean): Promise<void> {
    const pickConnection = (): Client => {
      const httpClient = usesNats ? undefined : this.httpClientsByPort.get(this.cluster.loadBalancer.pickPort(random));
      return httpClient ?? random.pick(this.natsClients);
    };

    while (!this.isStopping) {
      const generator = random.pick(generators);
      const command = generator.next();
      const reply = await this.sendAndRecord(command, pickConnection);
      generator.recordReply(command, reply);
      if (reply && random.chance(READ_BACK_CHANCE)) await this.checkReadsOwnWrite(command, reply, pickConnection);
      await sleep(random.between(0, MAX_THINK_MS));
    }
  }

  /** Returns undefined if the command was refused, or never got an answer. */
  private async sendAndRecord(command: GeneratedCommand, pickConnection: () => Client): Promise<Reply | undefined> {
    const { kind, id, verb, input } = command;
    const key = crypto.randomUUID();
    const beganMs = Date.now();
    let attempts = 0;
    const record = (answer: Operation['answer']): void => {
      this.operations.push({ ...command, key, beganMs, endedMs: Date.now(), retried: attempts > 1, answer });
    };

    try {
      const reply = await this.request(() => {
        attempts++;
        return pickConnection().command(kind, id, verb, input, { idempotencyKey: key });
      });
      const { position, revision, event } = reply;
      record({ is: 'acknowledged', position, revision, eventId: event?.id ?? null });
      if (event) this.acknowledgedCount++;
      return reply;
    } catch (error) {
      const isRefusal = error instanceof WakelineError && (error.code === 'conflict' || error.code === 'not_found');
      if (isRefusal) record({ is: 'refused', reason: error.reason ?? error.code });
      else record({ is: 'failed', error: messageOf(error) });
      return undefined;
    }
  }

  /** Both views must show a client's write to a query that names the write's position. */
  private async checkReadsOwnWrite(
    { kind, id }: GeneratedCommand,
    { position: minPosition, revision }: Reply,
    pickConnection: () => Client,
  ): Promise<void> {
    const readRevisions = async (): Promise<number[]> => {
      const entity = (await pickConnection().query(kind, 'get', { id, minPosition })) as { revision: number };
      const { items } = await pickConnection().events({ kind, id, minPosition, newestFirst: true, limit: 1 });
      return [entity.revision, items[0]?.event.revision ?? 0];
    };

    const revisionsOrError = await this.request(readRevisions).catch(messageOf);
    if (typeof revisionsOrError === 'string' || Math.min(...revisionsOrError) < revision) {
      const detail = `${id} was at revision ${revision}, and then read: ${String(revisionsOrError)}`;
      this.violations.push({ rule: 'stale read', detail });
    }
  }

  /** Sends a request with retries, and tracks it as in flight meanwhile. */
  private request<T>(attempt: () => Promise<T>): Promise<T> {
    const answer = this.retryUntilAnswered(attempt).finally(() => this.requestsInFlight.delete(answer));
    this.requestsInFlight.add(answer);
    return answer;
  }

  private async retryUntilAnswered<T>(attempt: () => Promise<T>): Promise<T> {
    const deadlineMs = Date.now() + RETRY_TIMEOUT_MS;
    for (;;) {
      const beganMs = Date.now();
      this.attemptCount++;
      try {
        return await attempt();
      } catch (error) {
        const isTransient = error instanceof WakelineError && error.transient;
        if (!isTransient || Date.now() > deadlineMs) throw error;
        this.failedAttempts.push({ beganMs, error: error.message });
      }
      await sleep(RETRY_DELAY_MS);
    }
  }
}
