import { agent, conversation, conversationOf, Id, mayHaveOwner, notFound } from '@wakeline/domain';
import { isTombstoned, logSubject, parseEntry, type Log } from '@wakeline/log';
import { LRUCache } from 'lru-cache';

interface Named {
  kind: string;
  id?: string | undefined;
}

/** Who owns an entity, and whether it still exists: from the log itself, so that no view's lag shows a deleted one. */
export class Owners {
  private readonly known = new LRUCache<string, { owner: string | undefined }>({ max: 100_000 });

  constructor(private readonly log: Log) {
    log.on('log-may-be-replaced', () => this.known.clear());
  }

  async checkExists({ kind, id = '' }: Named): Promise<void> {
    const last = await this.log.last(logSubject(kind, id));
    if (!last || isTombstoned(last)) throw notFound(kind, id);
  }

  /** For a kind whose entities all have an owner. The first event that is left names it, even if that is the tombstone. */
  async of({ kind, id = '' }: Named): Promise<string> {
    const owner = await this.cached(kind, id, ({ owner }) =>
      Promise.resolve(typeof owner === 'string' ? owner : undefined),
    );
    if (owner === undefined) throw notFound(kind, id);
    return owner;
  }

  /** A conversation's agent has that conversation's owner, and any other agent has none. */
  async ofAgent(id: string): Promise<string | undefined> {
    if (!mayHaveOwner(id)) return undefined;
    return this.cached(agent.name, id, async (data) => {
      if (typeof data.owner === 'string') return data.owner;
      const registered = agent.events.registered.safeParse(data).data;
      const served = Id.safeParse(registered && conversationOf(id, registered)).data;
      if (served === undefined) return undefined;
      return this.of({ kind: conversation.name, id: served });
    });
  }

  /** An owner never changes, so it is worked out once, from the data of the entity's first event. */
  private async cached(
    kind: string,
    id: string,
    ownerIn: (data: Record<string, unknown>) => Promise<string | undefined>,
  ): Promise<string | undefined> {
    const subject = logSubject(kind, id);
    const known = this.known.get(subject);
    if (known) return known.owner;
    for await (const entry of this.log.walk(subject, 0)) {
      const data = parseEntry(entry)?.event.data;
      if (!data) continue;
      const owner = await ownerIn(data);
      this.known.set(subject, { owner });
      return owner;
    }
    throw notFound(kind, id);
  }
}
