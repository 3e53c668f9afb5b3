import { Controller, Inject } from '@nestjs/common';
import {
  changed,
  INTERNAL,
  settings,
  validateSettings,
  type Offer,
  type SettingsRecord,
  type Validation,
} from '@wakeline/domain';
import { Connection, OnQuery, type CallOf } from '@wakeline/service';
import { LRUCache } from 'lru-cache';
import { Entities } from './entities.js';

/** The replica that takes a worker's offer passes it on here to all. */
const OFFERED = `${INTERNAL}offered`;
const OFFER_MS = 5000;

/** Keys are only ever with the workers, so what is missing is known from what they have lately offered. */
@Controller()
export class SettingsController {
  private readonly offers = new LRUCache<string, Offer>({ max: 10_000, ttl: OFFER_MS });

  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Entities) private readonly entities: Entities,
  ) {
    connection.nats.subscribe(OFFERED, {
      callback: (error, message) => {
        const offer = error ? undefined : message.json<Offer>();
        if (offer) this.offers.set(offer.worker, offer);
      },
    });
  }

  @OnQuery(settings.name, 'offer')
  async offer({ input }: CallOf<typeof settings.queries.offer>): Promise<object> {
    this.connection.nats.publish(OFFERED, JSON.stringify(input));
    return settings.summarize((await this.entities.read(settings, input)) as SettingsRecord);
  }

  @OnQuery(settings.name, 'validate')
  async validate({ input }: CallOf<typeof settings.queries.validate>): Promise<Validation> {
    const { values } = (await this.entities.read(settings, input)) as SettingsRecord;
    const offers = [...this.offers.values()].filter(({ id }) => id === input.id);
    return validateSettings(changed(values, input), offers);
  }
}
