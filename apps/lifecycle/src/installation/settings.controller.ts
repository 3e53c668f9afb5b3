import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Inject } from '@nestjs/common';
import {
  mergeSettings,
  providerFindingsOf,
  INTERNAL_SUBJECT_PREFIX,
  MAX_PROVIDER_CHECKS,
  needsProviderCheck,
  settings,
  validateSettings,
  withProviderFindings,
  type ModelChoice,
  type WorkerOffer,
  type ProviderCheck,
  type SettingsRecord,
  type Validation,
} from '@wakeline/domain';
import { Connection, OnQuery, type RequestFor } from '@wakeline/service';
import { LRUCache } from 'lru-cache';
import { Kernel } from '../kernel.js';

/**
 * Any replica may get a worker's next offer. So on this subject the replicas share the offers and the wanted checks.
 */
const OFFERS_SUBJECT = `${INTERNAL_SUBJECT_PREFIX}offered`;
const OFFER_TTL_MS = 5000;
/**
 * This is enough for a worker's next offer and its call to the provider, and less than the 10 s that a caller waits.
 */
const CHECK_TIMEOUT_MS = 8500;
const CHECK_POLL_MS = 50;
const NOT_CHECKED_WARNING = 'The provider was not asked, because only an admin may try settings that are not saved.';

interface WantedCheck {
  pool: string;
  check: ProviderCheck;
}

/**
 * Answers `settings validate`, which says whether a pool's workers can use a model. Only workers have the keys and the
 * providers' addresses, so each worker regularly sends an offer: a report of what it has and lacks. To learn whether a
 * provider answers, a check goes out in the reply to an offer, and its result comes back in the next offer.
 */
@Controller()
export class SettingsController {
  private readonly offers = new LRUCache<string, WorkerOffer>({ max: 10_000, ttl: OFFER_TTL_MS });
  private readonly checks = new LRUCache<string, WantedCheck>({ max: 1000, ttl: CHECK_TIMEOUT_MS });
  /** Callers who ask the same question at once share one check. */
  private readonly pending = new Map<string, Promise<Validation>>();

  constructor(
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Kernel) private readonly kernel: Kernel,
  ) {
    connection.nats.subscribe(OFFERS_SUBJECT, {
      callback: (error, message) => {
        if (error) return;
        const shared = message.json<WorkerOffer | WantedCheck>();
        if ('check' in shared) this.checks.set(shared.check.id, shared);
        else this.offers.set(shared.worker, shared);
      },
    });
  }

  @OnQuery(settings.name, 'offer')
  async offer({ input }: RequestFor<typeof settings.queries.offer>): Promise<object> {
    this.connection.nats.publish(OFFERS_SUBJECT, JSON.stringify(input));
    const summary = settings.summarize((await this.kernel.entities.read(settings, input)) as SettingsRecord);
    // The cache lists its newest entry first. The id of a `settings` entity is the id of its pool.
    const newestFirst = [...this.checks.values()].filter(({ pool }) => pool === input.id);
    return { ...summary, checks: newestFirst.slice(0, MAX_PROVIDER_CHECKS).map(({ check }) => check) };
  }

  @OnQuery(settings.name, 'validate')
  async validate({ input, caller }: RequestFor<typeof settings.queries.validate>): Promise<Validation> {
    const { values } = (await this.kernel.entities.read(settings, input)) as SettingsRecord;
    const { provider, model, region } = mergeSettings(values, input);
    const choice = { provider, model, region };
    const offers = this.offersOf(input.id);
    if (!needsProviderCheck(choice, offers)) return validateSettings(choice, offers);
    // A check sends the worker's credentials to the chosen provider and region, and only an admin may choose those.
    const isSaved = provider === values.provider && model === values.model && region === values.region;
    if (!isSaved && caller.role !== 'admin') {
      return { ...validateSettings(choice, offers), warning: NOT_CHECKED_WARNING };
    }

    const key = JSON.stringify([input.id, choice]);
    const validation = this.pending.get(key) ?? this.check(input.id, choice).finally(() => this.pending.delete(key));
    this.pending.set(key, validation);
    return validation;
  }

  private async check(pool: string, choice: ModelChoice): Promise<Validation> {
    const id = randomUUID();
    this.connection.nats.publish(OFFERS_SUBJECT, JSON.stringify({ pool, check: { id, choice } } satisfies WantedCheck));
    const deadline = performance.now() + CHECK_TIMEOUT_MS;
    for (;;) {
      await sleep(CHECK_POLL_MS);
      const offers = this.offersOf(pool);
      const allAnswered = offers.every((offer) => providerFindingsOf(offer, id));
      if (allAnswered || performance.now() > deadline) {
        return withProviderFindings(validateSettings(choice, offers), offers, id);
      }
    }
  }

  private offersOf(pool: string): WorkerOffer[] {
    return [...this.offers.values()].filter(({ id }) => id === pool);
  }
}
