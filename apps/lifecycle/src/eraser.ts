import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { conversation, messageOf, type Kind } from '@wakeline/domain';
import { eraseEvents, Storage } from '@wakeline/log';
import { Host } from '@wakeline/service';
import { Entities } from './entities.js';
import { Executor } from './executor.js';
import { JobConversations } from './job-conversations.js';

const MAX_OWED = 1000;
const STOP_GRACE_MS = 5000;

/** Erases what is behind tombstones, one entity at a time. The sweeper asks again for any that is not finished. */
@Injectable()
export class Eraser implements OnModuleDestroy {
  private readonly owed = new Set<string>();
  private working: Promise<void> = Promise.resolve();
  private readonly stopping = new AbortController();

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Storage) private readonly storage: Storage,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Executor) private readonly executor: Executor,
    @Inject(JobConversations) private readonly jobConversations: JobConversations,
  ) {}

  async onModuleDestroy(): Promise<void> {
    // Another replica, or the next start, would finish the erasures. But `dev` promises that a clean stop leaves no deleted text.
    const giveUp = setTimeout(() => this.stopping.abort(), STOP_GRACE_MS);
    await this.working;
    clearTimeout(giveUp);
    this.stopping.abort();
  }

  /** It does nothing unless the entity is deleted. */
  ask(kind: Kind, id: string): void {
    const key = `${kind.name}.${id}`;
    if (this.owed.has(key) || this.owed.size >= MAX_OWED) return;
    this.owed.add(key);
    this.working = this.working
      .then(() => (this.stopping.signal.aborted ? undefined : this.erase(kind, id)))
      .catch((error: unknown) => {
        if (!this.stopping.signal.aborted)
          this.host.logger.warn({ id, error: messageOf(error) }, 'an erasure will go on');
      })
      .finally(() => this.owed.delete(key));
  }

  private async erase(kind: Kind, id: string): Promise<void> {
    const entity = await this.entities.load(kind, id);
    if (!entity || !kind.isDeleted?.(entity.state)) return;
    const conversationIds = await this.jobConversations.deleteAll(kind, id);
    for (const conversationId of conversationIds) await this.erase(conversation, conversationId);
    await eraseEvents(this.storage.events, kind.name, id, this.stopping.signal);
    await this.storage.blobs.eraseAllOf(kind.name, id, this.stopping.signal);
    await this.entities.dropSnapshot(kind, id);
    await this.storage.drafts.purge(id);
    await this.storage.scrub(entity.head.position, this.stopping.signal);
    await this.executor.expire(kind, id, { erased: true });
  }
}
