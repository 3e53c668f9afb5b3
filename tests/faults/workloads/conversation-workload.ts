import { setTimeout as sleep } from 'node:timers/promises';
import { isError, messageOf, type StreamItem } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { Random } from '../../support/random.js';
import { until } from '../../support/until.js';
import type { Cluster } from '../cluster/cluster.js';
import { RECOVERY_TIMEOUT_MS } from '../cluster/recovery.js';
import type { ObservedConversation, Violation } from '../history.js';
import { readServerSentEvents } from './server-sent-events.js';

const USER_COUNT = 4;
const MAX_THINK_MS = 900;
const RETRY_TIMEOUT_MS = 120_000;
const ACTIONS_PER_CONVERSATION = { min: 3, max: 10 };
/** An action is listed more than once to make it more likely. `queue` and `interrupt` both send a message. */
const ACTIONS = ['queue', 'queue', 'queue', 'queue', 'interrupt', 'abort'] as const;
const DELETE_CHANCE = 0.3;
const LONG_PROMPT_CHANCE = 0.1;
/** This is too long for an event, so it becomes a blob, which the conversation's erasure must also remove. */
const LONG_SYSTEM_PROMPT = 'word '.repeat(80_000);

interface User {
  client: Client;
  usesHttp: boolean;
  random: Random;
}

/**
 * The fault suite's load on conversations. Each user holds one short conversation after another and reads its stream,
 * half of the users over HTTP and half over NATS. What they saw is recorded in `conversations`, for
 * `checkConversations` to compare with the log.
 */
export class ConversationWorkload {
  readonly conversations: ObservedConversation[] = [];
  private readonly violations: Violation[] = [];
  private readonly openStreams = new Set<AbortController>();
  private readonly userLoops: Promise<void>[];
  private readonly httpClient: Client;
  private readonly natsClient: Client;
  private isStopping = false;

  private constructor(
    private readonly url: string,
    natsUrl: string,
    private readonly token: string,
    seed: string,
  ) {
    this.httpClient = new Client({ url, token, retryMs: RETRY_TIMEOUT_MS });
    this.natsClient = new Client({ url: natsUrl, token, retryMs: RETRY_TIMEOUT_MS });
    this.userLoops = Array.from({ length: USER_COUNT }, (_, number) => this.runUser(number, seed));
  }

  static async start(cluster: Cluster, token: string, seed: string): Promise<ConversationWorkload> {
    const { port } = await cluster.loadBalancer.openLink(new Random(`${seed} talkers`));
    return new ConversationWorkload(`http://127.0.0.1:${port}`, cluster.natsUrl, token, seed);
  }

  /** Waits until every turn has ended and every erasure is done, and then reads each conversation's messages back. */
  async stop(): Promise<Violation[]> {
    this.isStopping = true;
    await Promise.all(this.userLoops);

    // Timeouts are ignored here, because the checks report what is unfinished in more detail.
    await until(() => this.openStreams.size === 0, RECOVERY_TIMEOUT_MS).catch(() => undefined);
    await until(() => this.areErasuresDone(), RECOVERY_TIMEOUT_MS).catch(() => undefined);
    for (const stream of this.openStreams) stream.abort();

    await this.readMessagesBack();
    await this.natsClient.close();
    return this.violations;
  }

  private async areErasuresDone(): Promise<boolean> {
    for (const { id } of this.conversations.filter(({ deleted }) => deleted)) {
      const erasure = { kind: 'conversation', id, type: 'wakeline.conversation.erased.v1' };
      const { items } = await this.httpClient.events(erasure);
      if (items.length === 0) return false;
    }
    return true;
  }

  private async readMessagesBack(): Promise<void> {
    const api = this.httpClient.conversations;
    // One more write gives a position after all the others, which the view must reach before it answers.
    const { position: minPosition } = await api.create('last');

    for (const conversation of this.conversations) {
      try {
        const { items } = await api.messages(conversation.id, { limit: 1000, minPosition });
        conversation.messages = items.map(({ index, role, text }) => ({ index, role, text }));
      } catch (error) {
        if (!isError(error, 'not_found')) this.report('no answer', conversation.id, error);
      }
    }
  }

  private async runUser(number: number, seed: string): Promise<void> {
    const usesHttp = number % 2 === 0;
    const client = usesHttp ? this.httpClient : this.natsClient;
    const user = { client, usesHttp, random: new Random(`${seed} talker ${number}`) };

    for (let count = 0; !this.isStopping; count++) {
      const id = `talk-${number}-${count}`;
      await this.holdConversation(id, user).catch((error: unknown) => this.report('no answer', id, error));
    }
  }

  private async holdConversation(id: string, user: User): Promise<void> {
    const { position } = await user.client.conversations.create(id);
    const conversation: ObservedConversation = { id, sends: [], deleted: false, streamed: [], messages: undefined };
    this.conversations.push(conversation);
    const shouldDelete = user.random.chance(DELETE_CHANCE);

    const stream = new AbortController();
    let hasSentAll = false;
    const closeStreamIfDone = (): void => {
      const endedTurns = conversation.streamed.filter(({ type }) => type === 'end');
      if (hasSentAll && endedTurns.length >= conversation.sends.length) stream.abort();
    };
    const onItem = (item: StreamItem): void => {
      conversation.streamed.push(item);
      closeStreamIfDone();
    };
    this.openStreams.add(stream);
    void this.readStream(id, position, user, stream.signal, onItem)
      .catch((error: unknown) => {
        const isEndedByDeletion = shouldDelete && isError(error, 'not_found');
        if (!isEndedByDeletion) this.report('reply stream', id, error);
      })
      .finally(() => this.openStreams.delete(stream));

    await this.sendMessages(conversation, user, shouldDelete);

    if (shouldDelete) {
      await deleteConversation(conversation, user);
    } else {
      hasSentAll = true;
      closeStreamIfDone();
    }
  }

  private async sendMessages({ id, sends }: ObservedConversation, user: User, shouldDelete: boolean): Promise<void> {
    const { client, usesHttp, random } = user;
    const actionCount = random.between(ACTIONS_PER_CONVERSATION.min, ACTIONS_PER_CONVERSATION.max);

    for (let done = 0; done < actionCount && !this.isStopping; done++) {
      await sleep(random.between(0, MAX_THINK_MS));
      const action = random.pick(ACTIONS);
      if (action === 'abort') {
        await client.conversations.abort(id);
        continue;
      }

      const text = `${id} says ${sends.length}`;
      const system = shouldDelete && usesHttp && random.chance(LONG_PROMPT_CHANCE) ? LONG_SYSTEM_PROMPT : undefined;
      const { position, turn } = await client.conversations.send(id, { text, system, whenBusy: action });
      sends.push({ text, position, turn });
    }
  }

  private async readStream(
    id: string,
    after: number,
    { usesHttp }: User,
    signal: AbortSignal,
    onItem: (item: StreamItem) => void,
  ): Promise<void> {
    if (usesHttp) {
      await readServerSentEvents(
        `${this.url}/v1/conversations/${id}/stream?after=${after}`,
        this.token,
        signal,
        onItem,
      );
    } else {
      for await (const item of this.natsClient.stream(id, { after, signal })) onItem(item);
    }
  }

  private report(rule: string, id: string, error: unknown): void {
    this.violations.push({ rule, detail: `${id}: ${messageOf(error)}` });
  }
}

async function deleteConversation(conversation: ObservedConversation, { client, random }: User): Promise<void> {
  await sleep(random.between(0, MAX_THINK_MS / 2));
  try {
    await client.conversations.delete(conversation.id, {});
  } catch (error) {
    // An earlier attempt, whose answer was lost, may have deleted the conversation.
    if (!isError(error, 'not_found')) throw error;
  }
  conversation.deleted = true;
}
