import type { DomainReader } from '@wakeline/domain';
import { Commands } from './commands.js';
import { createEffects } from './effects/effects.js';
import { Eraser } from './effects/eraser.js';
import { OutboxDispatcher } from './effects/outbox-dispatcher.js';
import { Sweeper } from './effects/sweeper.js';
import type { Environment } from './environment.js';
import { Heartbeats } from './liveness/heartbeats.js';
import { LeaseExpiry } from './liveness/lease-expiry.js';
import { StandbySweeper } from './liveness/standby-sweeper.js';
import { RetentionSweeper } from './retention/retention-sweeper.js';
import { RuleEraser } from './retention/rule-eraser.js';
import { Entities } from './write/entities.js';
import { createReader } from './write/reader.js';
import { Uploads } from './write/uploads.js';
import { Writer } from './write/writer.js';

/**
 * The write side of Wakeline, as one replica of lifecycle runs it: the write loop, lease expiry and pending work. It
 * knows kinds only from the catalogue, and reaches the outside only through its environment, so it also runs in memory.
 */
export class Kernel {
  readonly entities: Entities;
  readonly heartbeats = new Heartbeats();
  readonly reader: DomainReader;
  readonly uploads: Uploads;
  readonly commands: Commands;
  readonly retention: RetentionSweeper;
  private readonly outboxes: OutboxDispatcher;
  private readonly eraser: Eraser;
  private readonly standby: StandbySweeper;
  private readonly sweeper: Sweeper;

  constructor(environment: Environment) {
    const { storage } = environment;
    const { heartbeats } = this;
    const entities = new Entities(storage);
    const reader = createReader(environment, entities, heartbeats);
    const uploads = new Uploads(storage.blobs);
    const writer = new Writer(environment, entities, reader);

    const outboxes = new OutboxDispatcher(environment, writer, () => effects);
    const effects = createEffects({ reader, writer, outboxes, drafts: storage.drafts });
    const eraser = new Eraser(environment, entities, writer, effects);
    const ruleEraser = new RuleEraser(environment, { entities, reader, writer, eraser });
    const expiry = new LeaseExpiry(environment, entities, writer);
    const standby = new StandbySweeper(environment, entities, heartbeats, expiry);

    this.entities = entities;
    this.reader = reader;
    this.uploads = uploads;
    this.outboxes = outboxes;
    this.eraser = eraser;
    this.standby = standby;
    this.sweeper = new Sweeper(environment, { writer, heartbeats, expiry, standby, outboxes, eraser });
    this.retention = new RetentionSweeper(environment, reader, ruleEraser);
    this.commands = new Commands({ writer, uploads, effects, outboxes, eraser });
  }

  /** Begins to look for expired leases, for pending work, and for what retention rules erase. */
  start(): void {
    this.sweeper.start();
    this.standby.start();
    this.retention.start();
  }

  async stop(): Promise<void> {
    const parts = [this.sweeper, this.standby, this.retention, this.outboxes, this.eraser];
    await Promise.all(parts.map((part) => part.stop()));
  }
}
