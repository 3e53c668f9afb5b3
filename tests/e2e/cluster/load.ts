import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@wakeline/sdk';
import { defer } from '../../support/index.js';
import { poll } from './kubectl.js';

const PAUSE_MS = 500;
const MAX_COMMANDS = 20_000;

/**
 * Background load for the cluster tests. It registers agents one after another and remembers each acknowledged one, so
 * that a test can check that none was lost.
 */
export class Load {
  private readonly acknowledged: string[] = [];
  private readonly stopping = new AbortController();
  private failure: unknown;

  constructor(private readonly client: Client) {
    defer(() => this.stopping.abort());
  }

  /** Keeps up the load from before the work begins until commands succeed after it. */
  async during(work: () => Promise<unknown>): Promise<void> {
    const ending = new AbortController();
    const running = this.register(ending.signal).catch((error: unknown) => {
      this.failure = error;
    });
    try {
      await this.waitForProgress();
      await work();
      await this.waitForProgress();
    } finally {
      ending.abort();
      await running;
    }
  }

  /** The acknowledged agents that queries don't find. */
  async lost(): Promise<string[]> {
    const found = new Set<string>();
    let cursor: string | undefined;
    do {
      const { items, next } = await this.client.agents.list({ cursor });
      for (const { id } of items) found.add(id);
      cursor = next ?? undefined;
    } while (cursor);
    return this.acknowledged.filter((id) => !found.has(id));
  }

  get count(): number {
    return this.acknowledged.length;
  }

  /** Waits until two more commands have succeeded. */
  private async waitForProgress(): Promise<void> {
    const before = this.count;
    await poll(() => this.failure !== undefined || this.count >= before + 2);
    if (this.failure) throw new Error('A command of the load failed', { cause: this.failure });
  }

  private async register(ending: AbortSignal): Promise<void> {
    const { signal } = this.stopping;
    while (!ending.aborted && this.count < MAX_COMMANDS) {
      const id = `load-${this.count}`;
      await this.client.agents.register(id, { name: 'load', version: '1' }, { signal });
      this.acknowledged.push(id);
      await sleep(PAUSE_MS);
    }
  }
}
