import type { WhenCutOff } from '@wakeline/domain';
import type { Client, ClientOptions } from '../client/client.js';

/**
 * The options of `agent.attach()`: how to reach Wakeline, and the terms of the agent's lease. The lease is the
 * exclusive right to run the agent, and the process that has the lease is its holder.
 *
 * @example
 * await agent.attach({ url: 'nats://127.0.0.1:4222', ttlMs: 15_000, waitMs: 60_000 });
 */
export interface AttachOptions extends ClientOptions {
  /**
   * A client to share with other agents, in place of a connection of the agent's own. The agent then ignores `url` and
   * the other options of a client, and leaves this client open when it detaches.
   */
  client?: Client | undefined;
  /** How long the agent may send no heartbeat before its lease expires. 10 s by default. */
  ttlMs?: number | undefined;
  /**
   * How long to wait for another holder's lease to end, and then for that holder's work to end. It may be `Infinity`.
   * By default `attach` is refused at once.
   */
  waitMs?: number | undefined;
  /** Attach even though a holder on another host, which has lost its lease, may still be working. */
  takeOver?: boolean | undefined;
  /**
   * What the agent does while it can't reach Wakeline. By default its work continues. With `'freeze'`, `onPause` runs
   * before the lease can expire, so a successor can start without an operator's help. That needs an `onPause` hook.
   */
  whenCutOff?: WhenCutOff | undefined;
  /** @internal Replaces `waitMs` as the limit on the wait for a holder that has lost its lease. */
  waitForLostHolderMs?: number | undefined;
  /**
   * @internal Wakeline checks each write of this holder's work against a lease, so a successor need not wait for it.
   */
  isFenced?: boolean | undefined;
  /** Aborts the attempt to attach. To end an attachment, call its `detach()`. */
  signal?: AbortSignal | undefined;
}
