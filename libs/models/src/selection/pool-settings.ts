import { messageOf, settings as settingsKind, type ProviderCheck, type SettingsSummary } from '@wakeline/domain';
import { Wakeup, type CallOptions } from '@wakeline/sdk';
import { repeatUntilAborted, createFailureReporter, type WorkerContext } from '@wakeline/worker';
import { ProviderCheckRunner } from '../checks/provider-check-runner.js';
import type { ChosenModel } from './chosen-model.js';
import type { ModelSelector } from './model-selector.js';

const REFRESH_INTERVAL_MS = 2000;
const REFRESH_RETRY_MS = 250;
const LISTEN_RETRY_MS = 1000;

/**
 * A worker's up-to-date copy of its pool's settings, and the model that those settings choose.
 *
 * The worker reads the settings with the query `settings.offer`. The same query tells lifecycle which keys this worker
 * lacks, and carries the provider checks that lifecycle requests and their findings.
 */
export class PoolSettings {
  /** Why the settings could not be read the last time. The worker is not ready while this is set. */
  problem: string | undefined = 'it is asking lifecycle for its settings';
  private readonly refreshWanted = new Wakeup();
  private latest: SettingsSummary | undefined;
  private readonly checkRunner: ProviderCheckRunner;

  constructor(
    private readonly context: WorkerContext,
    private readonly models: ModelSelector,
  ) {
    this.checkRunner = new ProviderCheckRunner(models, () => this.refreshWanted.notify());
    models.watchKeyFiles(() => this.refreshWanted.notify());
  }

  /**
   * Returns the cached settings if they have this revision, and otherwise reads the current settings. A turn's claim
   * names the settings' revision at that moment, so a change that came before the user's message is never missed.
   */
  async getForRevision(revision: number, options: CallOptions): Promise<SettingsSummary> {
    if (this.latest?.revision === revision) return this.latest;

    const { settings } = await this.sendOffer(options);
    return settings;
  }

  chooseModel({ provider, model, region }: SettingsSummary): Promise<ChosenModel> {
    return this.models.choose({ provider, model, region });
  }

  /**
   * Reads the settings at an interval and after each change, until the signal aborts. After each read, `onModel` gets
   * the fingerprint of the chosen model, or `undefined` if no model can be used.
   */
  async keepFresh(signal: AbortSignal, onModel: (fingerprint: string | undefined) => void): Promise<void> {
    const logFailure = createFailureReporter(this.context.logger, 'listen for settings');
    const listening = repeatUntilAborted(LISTEN_RETRY_MS, signal, () => this.listenForChanges(signal), logFailure);

    while (!signal.aborted) {
      try {
        const { settings, checks } = await this.sendOffer({ signal, retryMs: 0 });
        this.checkRunner.setRequestedChecks(checks, signal);
        // Choosing the model also loads its provider's library, so that no turn has to wait for the load.
        const chosen = await this.chooseModel(settings).catch(() => undefined);
        onModel(chosen?.fingerprint);
        this.problem = undefined;
      } catch (error) {
        this.recordProblem(error);
      }
      await this.refreshWanted.wait(this.problem ? REFRESH_RETRY_MS : REFRESH_INTERVAL_MS, signal);
    }

    this.models.close();
    await listening;
  }

  private recordProblem(error: unknown): void {
    const problem = messageOf(error);
    const isPermanent = (error as { transient?: boolean }).transient === false;
    if (isPermanent && problem !== this.problem) {
      this.context.logger.error({ error: problem }, "the worker can't read its settings");
    }
    this.problem = problem;
  }

  private async listenForChanges(signal: AbortSignal): Promise<void> {
    const events = this.context.client.live(settingsKind.name, { signal });
    while (!(await events.next()).done) this.refreshWanted.notify();
  }

  private async sendOffer(options: CallOptions): Promise<{ settings: SettingsSummary; checks: ProviderCheck[] }> {
    const { client, limits } = this.context;
    const offer = {
      worker: limits.worker,
      provider: this.models.defaultProvider,
      lacks: this.models.listMissing(),
      checked: this.checkRunner.listFindings(),
    };
    const { checks = [], ...settings } = await client.settings.offer(limits.pool, offer, options);
    this.latest = settings;
    return { settings, checks };
  }
}
