import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { budget, LIMITS, messageOf, type BudgetStatus, type Page } from '@wakeline/domain';
import { Host } from '@wakeline/service';
import { Gauge } from 'prom-client';
import { Kernel } from '../kernel.js';

/** A scrape must show the other metrics even while the log is away. */
const READ_TIMEOUT_MS = 1000;

/** The metrics of budgets, which are read from the log at each scrape. */
@Injectable()
export class BudgetMetrics {
  private reading: Promise<BudgetStatus[]> | undefined;

  constructor(
    @Inject(Host) private readonly host: Host,
    @Inject(Kernel) private readonly kernel: Kernel,
  ) {
    this.addGauge('spent_usd', "What a budget's present period has used", ({ spentUsd }) => spentUsd);
    this.addGauge('used_percent', "How much of a budget's limit is used", ({ usedPercent }) => usedPercent);
    this.addGauge('near', '1 while a budget is past its warnAt', ({ state }) => Number(state === 'near'));
    this.addGauge('reached', '1 once a budget is used up, or has refused a call', ({ state }) =>
      Number(state === 'reached'),
    );
  }

  private addGauge(name: string, help: string, valueOf: (status: BudgetStatus) => number): void {
    const collect = async (): Promise<void> => {
      const statuses = await this.readForScrape();
      gauge.reset();
      for (const status of statuses) gauge.set({ budget: status.id }, valueOf(status));
    };
    const registers = [this.host.metrics];
    const gauge: Gauge = new Gauge({
      name: `wakeline_budget_${name}`,
      help,
      labelNames: ['budget'],
      registers,
      collect,
    });
  }

  /** The gauges of one scrape share one read. */
  private readForScrape(): Promise<BudgetStatus[]> {
    this.reading ??= Promise.race([this.readAll(), sleep(READ_TIMEOUT_MS, [], { ref: false })])
      .catch((error: unknown) => {
        this.host.logger.debug({ error: messageOf(error) }, "budgets can't be read for the metrics");
        return [];
      })
      .finally(() => {
        this.reading = undefined;
      });
    return this.reading;
  }

  private async readAll(): Promise<BudgetStatus[]> {
    const statuses: BudgetStatus[] = [];
    let cursor: string | undefined;
    do {
      const input = { limit: LIMITS.pageItems, cursor };
      const page: Page<BudgetStatus> = await budget.queries.list.answer(input, this.kernel.reader, Date.now());
      statuses.push(...page.items);
      cursor = page.next ?? undefined;
    } while (cursor !== undefined);
    return statuses;
  }
}
