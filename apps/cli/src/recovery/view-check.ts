import { messageOf, answerOf, VIEWS, viewSubject, WakelineError } from '@wakeline/domain';
import { auditDigest, logSubject, type Link, type Log } from '@wakeline/log';
import { entityDigest, type RowDigests } from '@wakeline/projection';
import pRetry from 'p-retry';
import type { Replay } from './replay.js';
import type { Report } from './report.js';

const AUDIT_BLOCK = 5000;
/** How long a view that is catching up is waited for. */
const PATIENCE_MS = 120_000;

/** Compares the views with the replay, through their services, which is the only way into an embedded database. */
export class ViewCheck {
  /** What the audit trail should have after `auditAfter`. Null is for a position whose fault is already named. */
  private expected = new Map<string, string | null>();
  private auditAfter = 0;
  private comparing: Promise<void> | undefined;
  private readonly failed = new Set<string>();

  constructor(
    private readonly log: Log,
    private readonly replay: Replay,
    private readonly report: Report,
  ) {}

  see(position: number, link: Link | undefined): void {
    this.expected.set(String(position), link ? auditDigest(link) : null);
  }

  /** Audit rows never change, so each block is compared while the next one is read. */
  async compareAudit(all = false): Promise<void> {
    if (!all && this.expected.size < AUDIT_BLOCK) return;
    await this.comparing;
    const [expected, after, through] = [this.expected, this.auditAfter, this.replay.position];
    [this.expected, this.auditAfter] = [new Map<string, string | null>(), through];
    this.comparing = this.ask('audit', { after: String(after), through: String(through), minPosition: through }).then(
      (page) => {
        if (page) this.compare('audit', expected, page.rows, (position) => `the row at position ${position}`);
      },
    );
    if (all) await this.comparing;
  }

  /**
   * Entities' rows change under a busy system. So each page comes with the checkpoint that it was read at,
   * and the replay is taken exactly that far before the two are compared.
   */
  async compareEntities(readThrough: (position: number) => Promise<void>): Promise<void> {
    for (const { name, kind } of VIEWS) {
      for (let after: string | null = ''; kind && after !== null;) {
        const page = await this.ask(name, { after, minPosition: this.replay.position });
        if (!page) break;
        await readThrough(page.position);
        const prefix = logSubject(kind, '');
        const expected = new Map<string, string | null>();
        for (const [subject, { entity, fault, erased }] of this.replay.subjects) {
          const id = subject.slice(prefix.length);
          if (!subject.startsWith(prefix) || erased || id <= after || (page.next !== null && id > page.next)) continue;
          expected.set(id, entity && !fault ? entityDigest(entity.state, entity.head.hash) : null);
        }
        this.compare(name, expected, page.rows, (id) => `the row of ${kind} ${id}`);
        after = page.next;
      }
    }
  }

  private compare(
    view: string,
    expected: Map<string, string | null>,
    rows: RowDigests['rows'],
    name: (key: string) => string,
  ): void {
    const fault = (key: string, what: string): void =>
      this.report.fault(`${view} view`, `${name(key)} ${what}`, view === 'audit' ? Number(key) : undefined);
    for (const [key, digest] of rows) {
      const wanted = expected.get(key);
      expected.delete(key);
      if (wanted === undefined) fault(key, 'has nothing behind it in the log');
      else if (wanted !== null && wanted !== digest) fault(key, 'differs from the log');
    }
    for (const [key, wanted] of expected) if (wanted !== null) fault(key, 'is missing');
  }

  /** Gives nothing, and reports that once, if the view can't answer. */
  private async ask(view: string, input: object): Promise<(RowDigests & { position: number }) | undefined> {
    if (this.failed.has(view)) return undefined;
    const attempt = async (): Promise<RowDigests & { position: number }> => {
      const reply = await this.log.nats.request(viewSubject(view, 'digests'), JSON.stringify(input), {
        timeout: 30_000,
      });
      return answerOf(reply);
    };
    const shouldRetry = ({ error }: { error: Error }): boolean => error instanceof WakelineError && error.transient;
    return pRetry(attempt, {
      retries: Infinity,
      factor: 1,
      minTimeout: 200,
      maxRetryTime: PATIENCE_MS,
      shouldRetry,
    }).catch((error: unknown) => {
      this.failed.add(view);
      const why = error instanceof WakelineError ? error.message : `its service does not answer (${messageOf(error)})`;
      return void this.report.fault(`${view} view`, `can't be compared: ${why}; --no-views checks the log alone`);
    });
  }
}
