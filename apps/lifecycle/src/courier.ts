import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import { conversation, messageOf, type Kind } from '@wakeline/domain';
import { Log } from '@wakeline/log';
import { Host } from '@wakeline/service';
import { Semaphore } from 'async-mutex';
import { Jobs } from './jobs.js';
import { Letters } from './letters.js';
import { Turns } from './turns.js';

const AT_ONCE = 256;
const MAX_ASKED = 100_000;

/**
 * Carries what one entity owes another. Each step is a command that is idempotent by state, so a crash between two
 * loses nothing and repeats nothing: the sweeper asks again for as long as anything is owed.
 */
@Injectable()
export class Courier implements OnModuleDestroy {
  private readonly turns = new Turns<string>();
  private readonly asked = new Map<string, Promise<unknown>>();
  /** In the order asked, so that jobs which wait for long keep no others from their turn. */
  private readonly places = new Semaphore(AT_ONCE);
  private stopped = false;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Log) private readonly log: Log,
    @Inject(Letters) private readonly letters: Letters,
    @Inject(Jobs) private readonly jobs: Jobs,
  ) {}

  async onModuleDestroy(): Promise<void> {
    this.stopped = true;
    await Promise.all(this.asked.values());
  }

  /** Gives a position by which it was done. */
  async carry(kind: Kind, id: string): Promise<number> {
    await this.turns.take(`${kind.name}.${id}`, id, () =>
      kind === conversation ? this.letters.deliver(id) : this.jobs.advance(kind, id),
    );
    return this.log.end();
  }

  ask(kind: Kind, id: string): void {
    const key = `${kind.name}.${id}`;
    if (this.stopped || this.asked.has(key) || this.asked.size >= MAX_ASKED) return;
    const done = this.places
      .runExclusive(async () => this.stopped || this.carry(kind, id))
      .catch((error: unknown) =>
        this.host.logger.debug({ id, error: messageOf(error) }, 'a delivery waits for the next sweep'),
      )
      .finally(() => this.asked.delete(key));
    this.asked.set(key, done);
  }
}
