import { answerOf, messageOf, viewSubject, WakelineError, type SetAside } from '@wakeline/domain';
import type { Log } from '@wakeline/log';
import type { DigestPage, DigestRange } from '@wakeline/projection';
import pRetry from 'p-retry';
import type { VerifyReport } from './verify-report.js';

const REQUEST_TIMEOUT_MS = 30_000;
/** How long to keep retrying while a view is catching up with the log. */
const CATCH_UP_TIMEOUT_MS = 120_000;
const RETRY_INTERVAL_MS = 200;

/** The view answers only once it has applied the log up to `minPosition`. */
type DigestRequest = DigestRange & { minPosition: number };

/**
 * Fetches digests of the views' rows, for `wakeline verify`. It requests them over NATS from the views' services,
 * because that is the only way into an embedded database.
 */
export class ViewDigestReader {
  /** The old tables that the views keep because they have events that the log lacks, by the name of their schema. */
  readonly setAsideTables = new Map<string, SetAside>();
  private readonly failedViews = new Set<string>();

  constructor(
    private readonly log: Log,
    private readonly report: VerifyReport,
  ) {}

  /**
   * If the view can't answer, this reports a fault, and returns `undefined` for this and all later pages of the view.
   */
  async readPage(view: string, request: DigestRequest): Promise<DigestPage | undefined> {
    if (this.failedViews.has(view)) return undefined;
    try {
      return await pRetry(() => this.requestPage(view, request), {
        retries: Infinity,
        factor: 1,
        minTimeout: RETRY_INTERVAL_MS,
        maxRetryTime: CATCH_UP_TIMEOUT_MS,
        shouldRetry: ({ error }) => error instanceof WakelineError && error.transient,
      });
    } catch (error) {
      this.failedViews.add(view);
      const reason =
        error instanceof WakelineError ? error.message : `its service does not answer (${messageOf(error)})`;
      const detail = `can't be compared: ${reason}; --no-views checks the log alone`;
      this.report.addFault({ where: `${view} view`, detail });
      return undefined;
    }
  }

  private async requestPage(view: string, request: DigestRequest): Promise<DigestPage> {
    const reply = await this.log.nats.request(viewSubject(view, 'digests'), JSON.stringify(request), {
      // The reply needs an inbox of its own. No service may publish on the shared inbox, where JetStream answers.
      noMux: true,
      timeout: REQUEST_TIMEOUT_MS,
    });
    const page: DigestPage = answerOf(reply);
    for (const tables of page.setAside) this.setAsideTables.set(tables.schema, tables);
    return page;
  }
}
