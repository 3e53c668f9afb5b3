import { agent, conversation, conversationOfAgent, Id, mayHaveOwner, notFoundError } from '@wakeline/domain';
import { isTombstoned, logSubject, parseEntry, type Log } from '@wakeline/log';
import { LRUCache } from 'lru-cache';

interface EntityRef {
  kind: string;
  id?: string | undefined;
}

/**
 * Finds out who owns an entity, and whether the entity still exists. It reads the log itself, because a view that lags
 * could still show a deleted entity.
 */
export class Owners {
  private readonly cache = new LRUCache<string, { owner: string | undefined }>({ max: 100_000 });

  constructor(private readonly log: Log) {
    log.on('log-may-be-replaced', () => this.cache.clear());
  }

  async checkExists({ kind, id = '' }: EntityRef): Promise<void> {
    const last = await this.log.last(logSubject(kind, id));
    if (!last || isTombstoned(last)) throw notFoundError(kind, id);
  }

  /**
   * The owner of an entity whose kind has owners. The first event that remains names the owner, even if that event is
   * the tombstone.
   */
  async of({ kind, id = '' }: EntityRef): Promise<string> {
    const owner = await this.findOwner(kind, id, ({ owner }) =>
      Promise.resolve(typeof owner === 'string' ? owner : undefined),
    );
    if (owner === undefined) throw notFoundError(kind, id);
    return owner;
  }

  /** A conversation's agent and its calls have that conversation's owner. Any other agent or call is open to all. */
  async ofAgentOrCall(kind: string, id: string): Promise<string | undefined> {
    if (!mayHaveOwner(id)) return undefined;
    return this.findOwner(kind, id, async (data) => {
      if (typeof data.owner === 'string') return data.owner;
      const registered = agent.events.registered.safeParse(data).data;
      const conversationId = Id.safeParse(registered ? conversationOfAgent(id, registered) : data.conversation).data;
      if (conversationId === undefined) return undefined;
      return this.of({ kind: conversation.name, id: conversationId });
    });
  }

  /** An owner never changes, so it is worked out once, from the data of the entity's first event. */
  private async findOwner(
    kind: string,
    id: string,
    ownerIn: (data: Record<string, unknown>) => Promise<string | undefined>,
  ): Promise<string | undefined> {
    const subject = logSubject(kind, id);
    const cached = this.cache.get(subject);
    if (cached) return cached.owner;
    for await (const entry of this.log.walk(subject, 0)) {
      const data = parseEntry(entry)?.event.data;
      if (!data) continue;
      const owner = await ownerIn(data);
      this.cache.set(subject, { owner });
      return owner;
    }
    throw notFoundError(kind, id);
  }
}
