import { setTimeout as sleep } from 'node:timers/promises';
import { isError, messageOf, type StreamItem } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { until } from '../support/until.js';
import type { Cluster } from './cluster.js';
import type { Talk, Violation } from './history.js';
import { Link } from './cluster/link.js';
import { RECOVERY_MS } from './observe.js';
import { Random } from '../support/random.js';
import { readEvents } from './server-events.js';

const TALKERS = 4;
const THINK_MS = 900;
const GIVE_UP_MS = 120_000;
/** Too long for an event, so it becomes a blob. */
const LONG_TEXT = 'word '.repeat(80_000);

/** Users who hold one short conversation after another and read its stream, half over HTTP and half over NATS. */
export class Talkers {
  readonly talks: Talk[] = [];
  private readonly violations: Violation[] = [];
  private readonly reading = new Map<Talk, AbortController>();
  private readonly running: Promise<void>[];
  private readonly overHttp: Client;
  private readonly overNats: Client;
  private stopping = false;

  private constructor(
    private readonly url: string,
    natsUrl: string,
    private readonly token: string,
    seed: string,
  ) {
    this.overHttp = new Client({ url, token, retryMs: GIVE_UP_MS });
    this.overNats = new Client({ url: natsUrl, token, retryMs: GIVE_UP_MS });
    this.running = Array.from({ length: TALKERS }, async (_, number) => {
      const random = new Random(`${seed} talker ${number}`);
      for (let count = 0; !this.stopping; count++) {
        const id = `talk-${number}-${count}`;
        await this.talk(id, number % 2 === 0, random).catch(this.fault('no answer', id));
      }
    });
  }

  static async start(cluster: Cluster, token: string, seed: string): Promise<Talkers> {
    const random = new Random(`${seed} talkers`);
    const { port } = await Link.to(() => cluster.balancer.pick(random));
    return new Talkers(`http://127.0.0.1:${port}`, cluster.natsUrl, token, seed);
  }

  /** Waits until every turn has ended and every erasure is done, and then reads each conversation back. */
  async stop(): Promise<Violation[]> {
    this.stopping = true;
    await Promise.all(this.running);
    const client = this.overHttp;
    const erased = async ({ id }: Talk): Promise<boolean> =>
      (await client.events({ kind: 'conversation', id, type: 'wakeline.conversation.erased.v1' })).items.length > 0;
    // What never comes true here, the checker names.
    await until(() => this.reading.size === 0, RECOVERY_MS).catch(() => undefined);
    await until(async () => {
      for (const talk of this.talks) if (talk.deleted && !(await erased(talk))) return false;
      return true;
    }, RECOVERY_MS).catch(() => undefined);
    for (const reader of this.reading.values()) reader.abort();
    const { position: minPosition } = await client.conversations.create('last');
    for (const talk of this.talks) {
      talk.messages = await client.conversations.messages(talk.id, { limit: 1000, minPosition }).then(
        ({ items }) => items.map(({ index, role, text }) => ({ index, role, text })),
        (error: unknown) => void (isError(error, 'not_found') || this.fault('no answer', talk.id)(error)),
      );
    }
    await this.overNats.close();
    return this.violations;
  }

  private async talk(id: string, http: boolean, random: Random): Promise<void> {
    const { conversations } = http ? this.overHttp : this.overNats;
    const { position } = await conversations.create(id);
    const talk: Talk = { id, sends: [], deleted: false, streamed: [], messages: undefined };
    this.talks.push(talk);
    const [doomed, reader] = [random.next() < 0.3, new AbortController()];
    let over = false;
    const leave = (): void => {
      if (over && talk.streamed.filter(({ type }) => type === 'end').length >= talk.sends.length) reader.abort();
    };
    this.reading.set(talk, reader);
    void this.read(id, position, http, reader.signal, (item) => (talk.streamed.push(item), leave()))
      .catch((error: unknown) => (doomed && isError(error, 'not_found')) || this.fault('reply stream', id)(error))
      .finally(() => this.reading.delete(talk));

    for (let moves = random.between(3, 10); moves > 0 && !this.stopping; moves--) {
      await sleep(random.between(0, THINK_MS));
      const move = random.pick(['queue', 'queue', 'queue', 'queue', 'interrupt', 'abort'] as const);
      if (move === 'abort') await conversations.abort(id);
      else {
        const text = `${id} says ${talk.sends.length}`;
        const system = doomed && http && random.next() < 0.1 ? LONG_TEXT : undefined;
        const sent = await conversations.send(id, { text, system, whenBusy: move });
        talk.sends.push({ text, position: sent.position, turn: sent.turn });
      }
    }
    over = !doomed;
    if (!doomed) return leave();
    await sleep(random.between(0, THINK_MS / 2));
    // An attempt whose answer was lost may have deleted it.
    await conversations.delete(id, {}).catch((error: Error) => isError(error, 'not_found') || Promise.reject(error));
    talk.deleted = true;
  }

  private async read(
    id: string,
    after: number,
    http: boolean,
    signal: AbortSignal,
    take: (item: StreamItem) => void,
  ): Promise<void> {
    if (http) return readEvents(`${this.url}/v1/conversations/${id}/stream?after=${after}`, this.token, signal, take);
    for await (const item of this.overNats.stream(id, { after, signal })) take(item);
  }

  private fault(rule: string, id: string): (error: unknown) => void {
    return (error) => void this.violations.push({ rule, detail: `${id}: ${messageOf(error)}` });
  }
}
