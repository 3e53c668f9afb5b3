import { messageOf, settings as kind, type ProviderCheck, type SettingsSummary } from '@wakeline/domain';
import { Wakeup, type CallOptions } from '@wakeline/sdk';
import { repeat, warnOf, type WorkerContext } from '@wakeline/worker';
import type { Chosen } from './chosen.js';
import type { Models } from './models.js';
import { ProviderChecks } from './provider-checks.js';

const OFFER_MS = 2000;
const LISTEN_RETRY_MS = 1000;

/** The settings of a worker's pool, kept fresh, and the model that they choose with this worker's keys. */
export class PoolSettings {
  /** Why the last attempt to read them failed. */
  problem: string | undefined = 'it is asking lifecycle for its settings';
  private readonly changed = new Wakeup();
  private known: SettingsSummary | undefined;
  private readonly checks: ProviderChecks;

  constructor(
    private readonly context: WorkerContext,
    private readonly models: Models,
  ) {
    this.checks = new ProviderChecks(models, () => this.changed.notify());
    models.watch(() => this.changed.notify());
  }

  /** A claim names the revision that held then, so a change that came before a send is never missed. */
  async at(revision: number, options: CallOptions): Promise<SettingsSummary> {
    return this.known?.revision === revision ? this.known : (await this.offer(options)).settings;
  }

  choose({ provider, model, region }: SettingsSummary): Promise<Chosen> {
    return this.models.choose({ provider, model, region });
  }

  /** Tells of the model after each reading, which also loads its library before a turn has to wait for that. */
  async keepFresh(signal: AbortSignal, onModel: (fingerprint: string | undefined) => void): Promise<void> {
    const report = warnOf(this.context.logger, 'listen for settings');
    const listening = repeat(LISTEN_RETRY_MS, signal, () => this.listen(signal), report);
    while (!signal.aborted) {
      try {
        const { settings, checks } = await this.offer({ signal, retryMs: 0 });
        this.checks.want(checks, signal);
        onModel((await this.choose(settings).catch(() => undefined))?.fingerprint);
        this.problem = undefined;
      } catch (error) {
        const lasting = (error as { transient?: boolean }).transient === false;
        if (lasting && this.problem !== messageOf(error))
          this.context.logger.error({ error: messageOf(error) }, "the worker can't read its settings");
        this.problem = messageOf(error);
      }
      await this.changed.wait(this.problem ? OFFER_MS / 8 : OFFER_MS, signal);
    }
    this.models.close();
    await listening;
  }

  private async listen(signal: AbortSignal): Promise<void> {
    const events = this.context.client.live(kind.name, { signal });
    while (!(await events.next()).done) this.changed.notify();
  }

  private async offer(options: CallOptions): Promise<{ settings: SettingsSummary; checks: ProviderCheck[] }> {
    const { client, limits } = this.context;
    const offer = {
      worker: limits.worker,
      provider: this.models.provider,
      lacks: this.models.lacks(),
      checked: this.checks.report(),
    };
    const { checks = [], ...settings } = await client.settings.offer(limits.pool, offer, options);
    this.known = settings;
    return { settings, checks };
  }
}
