import { isError, messageOf } from '@wakeline/domain';
import { agentIdOf } from '../agents/conversation-agent.js';
import { Turn, type TurnParts } from './turn.js';

const MAX_WANTED = 10_000;

/** Claims the turns that wait, in the order that it learned of them, as far as there are agents to run them. */
export class Dispatcher {
  /** By conversation. The turn is missing while its claim is on its way. */
  readonly running = new Map<string, { turn?: Turn; done: Promise<void> }>();
  private readonly wanted = new Set<string>();
  private stopped = false;
  private held = false;

  constructor(private readonly parts: TurnParts) {}

  /** A conversation may have a turn that waits. The claim finds out. */
  consider(id: string): void {
    if (this.wanted.size < MAX_WANTED) this.wanted.add(id);
    this.dispatch();
  }

  /** Claims no more. Turns that outlast the grace are given back. */
  async stop(grace: Promise<unknown>): Promise<void> {
    this.stopped = true;
    const ended = Promise.all([...this.running.values()].map(({ done }) => done));
    await Promise.race([ended, grace]);
    await Promise.all([...this.running.values()].map(async ({ turn }) => turn?.giveBack()));
    await ended;
  }

  private dispatch(): void {
    for (const id of this.wanted) {
      if (this.stopped || this.running.size >= this.parts.limits.maxAgents) return;
      if (this.running.has(id)) continue;
      this.wanted.delete(id);
      const slot: { turn?: Turn; done: Promise<void> } = { done: Promise.resolve() };
      this.running.set(id, slot);
      slot.done = this.claim(id, slot).finally(() => {
        this.running.delete(id);
        this.dispatch();
      });
    }
  }

  private async claim(id: string, slot: { turn?: Turn }): Promise<void> {
    const { client, limits, logger } = this.parts;
    const { worker, pool, ttlMs } = limits;
    try {
      const input = { worker, pool, ttlMs, agent: agentIdOf(id) };
      const { grant, entity } = await client.conversations.claim(id, input, { retryMs: 2000 });
      this.held = false;
      if (grant) slot.turn = new Turn(this.parts, entity, grant);
      // It may have been aborted while the claim's answer was on its way.
      if (this.wanted.has(id)) slot.turn?.lease.check();
      if (this.stopped) void slot.turn?.giveBack();
      await slot.turn?.run();
      // Behind the others, so that one conversation with a long queue can't keep its place for ever.
      if (entity.openTurns.length > (grant ? 1 : 0)) this.wanted.add(id);
    } catch (error) {
      // Whatever still waits is found again by the next poll.
      if (isError(error, 'workers_held')) {
        if (!this.held) logger.warn({ error: error.message }, 'turns wait');
        this.held = true;
        this.wanted.clear();
      } else if (!isError(error, 'conflict') && !isError(error, 'not_found'))
        logger.warn({ conversation: id, error: messageOf(error) }, 'failed to claim a turn');
    }
  }
}
