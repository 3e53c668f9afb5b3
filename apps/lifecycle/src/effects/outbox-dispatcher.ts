import { messageOf } from '@wakeline/domain';
import type { Effects, Kind, KindRef, Outbox, OutboxItem } from '@wakeline/domain';
import { Semaphore } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import type { Environment } from '../environment.js';
import { KeyedQueue } from '../write/keyed-queue.js';
import { OUTBOX_ORIGIN } from '../write/request.js';
import type { Writer } from '../write/writer.js';

const MAX_CONCURRENT_OUTBOXES = 256;
const MAX_BACKGROUND_DELIVERIES = 100_000;
const MAX_RECENT_RECEIPTS = 10_000;
const RECEIPT_TTL_MS = 60_000;

/**
 * Delivers the commands in an entity's outbox to other entities, and records a receipt for each in the sender's
 * history. Each of those two steps is idempotent, so a crash between them loses nothing and duplicates nothing. The
 * sweeper wakes the outbox again for as long as it has pending items.
 */
export class OutboxDispatcher {
  /** It runs one turn at a time for each outbox. The turns share no data, so the queue's items are null. */
  private readonly queue = new KeyedQueue<null>();
  /** The deliveries that run, or wait to run, in the background. */
  private readonly background = new Map<string, Promise<unknown>>();
  /**
   * Outboxes take turns in the order that they were woken. A turn tries each item once, so an item that stays pending
   * for long blocks no other outbox.
   */
  private readonly slots = new Semaphore(MAX_CONCURRENT_OUTBOXES);
  /**
   * A command may wait for its item's receipt. Without this cache, each such command in a burst would read the whole
   * burst from the log to find its receipt.
   */
  private readonly recentReceipts = new LRUCache<string, object>({ max: MAX_RECENT_RECEIPTS, ttl: RECEIPT_TTL_MS });
  private isStopped = false;

  constructor(
    private readonly environment: Environment,
    private readonly writer: Writer,
    /** This is a function because the effects can wake an outbox, and so are created after the dispatcher. */
    private readonly effects: () => Effects,
  ) {}

  async stop(): Promise<void> {
    this.isStopped = true;
    await Promise.all(this.background.values());
  }

  /** Goes through an entity's outbox once, and returns the log's position afterwards. */
  async dispatch(kind: Kind, id: string): Promise<number> {
    await this.queue.run(keyOf(kind, id), null, () => this.deliverAll(kind, id));
    return this.environment.storage.events.end();
  }

  /** As `dispatch`, but in the background. */
  wake(kind: Kind, id: string): void {
    const key = keyOf(kind, id);
    if (this.isStopped || this.background.has(key) || this.background.size >= MAX_BACKGROUND_DELIVERIES) return;
    const delivery = this.slots
      .runExclusive(async () => {
        if (!this.isStopped) await this.dispatch(kind, id);
      })
      .catch((error: unknown) => {
        this.environment.logger.debug({ id, error: messageOf(error) }, 'a delivery waits for the next sweep');
      })
      .finally(() => this.background.delete(key));
    this.background.set(key, delivery);
  }

  recentReceipt<Receipt>(kind: KindRef, id: string, itemKey: string): Receipt | undefined {
    return this.recentReceipts.get(`${keyOf(kind, id)} ${itemKey}`) as Receipt | undefined;
  }

  /** Tries each item once, including the items that become pending as earlier items are settled. */
  private async deliverAll(kind: Kind, id: string): Promise<void> {
    const { outbox } = kind;
    if (!outbox) return;
    const tried = new Set<string>();
    for (;;) {
      const state = await this.effects().load(kind, id);
      const items = state === undefined ? [] : outbox.pendingItems(state).filter(({ key }) => !tried.has(key));
      if (items.length === 0) return;
      for (const item of items) {
        tried.add(item.key);
        const receipt = await outbox.deliver(item, state, this.effects());
        // With no receipt, the item stays pending for a later turn.
        if (receipt) await this.settle(kind, id, outbox, item, receipt);
      }
    }
  }

  private async settle(
    kind: Kind,
    id: string,
    outbox: Outbox<unknown>,
    item: OutboxItem,
    receipt: object,
  ): Promise<void> {
    const command = { decide: (state: unknown) => outbox.settle(state, receipt) };
    const { event } = await this.writer.execute({
      kind,
      id,
      verb: 'settle',
      command,
      input: receipt,
      origin: OUTBOX_ORIGIN,
    });
    // With no event, another replica settled the item first, and that replica's receipt is the one that counts.
    if (event) this.recentReceipts.set(`${keyOf(kind, id)} ${item.key}`, receipt);
  }
}

function keyOf(kind: KindRef, id: string): string {
  return `${kind.name}.${id}`;
}
