import { answerOf, messageOf, VIEWS, viewSubject, WakelineError, type SetAside } from '@wakeline/domain';
import { auditDigest, describeSetAside, JetStreamBlobStore, logSubject, type Link, type Log } from '@wakeline/log';
import { persistenceViews } from '@wakeline/persistence';
import { ExpectedRows, headDigest, type DigestPage, type DigestRange, type RowDigests } from '@wakeline/projection';
import { REGISTRY_VIEWS } from '@wakeline/registry';
import pRetry from 'p-retry';
import type { Replay, Replayed } from './replay.js';
import type { Report } from './report.js';
import { erasableKind } from './tombstones.js';

const AUDIT_BLOCK = 5000;
/** How long a view that is catching up is waited for. */
const PATIENCE_MS = 120_000;

interface Doubt {
  subject: string;
  position: number;
}

/** Rows of a view that are compared by entity, a page at a time. */
interface Table {
  range: Pick<DigestRange, 'heads'>;
  /** What the subjects of its entities begin with. */
  subjects: string;
  /** What makes a subject of a row's key. */
  keyPrefix: string;
  commit?: () => Promise<void>;
  digestOf: (key: string, entity: NonNullable<Replayed['entity']>) => string;
  nameOf: (key: string) => string;
}

/** Compares the views with the replay, through their services, which is the only way into an embedded database. */
export class ViewCheck {
  /** What the audit trail should have after `auditAfter`. Null is for a position whose fault is already named. */
  private expected = new Map<string, string | null>();
  /** The subjects of those among them that a tombstone could erase. */
  private erasable = new Map<string, string>();
  private auditAfter = 0;
  /** By the name of each view of a kind. */
  private readonly rows: Map<string, ExpectedRows>;
  /** Differences that are no faults if their entity turns out to be deleted after a position. */
  private readonly doubts: (Doubt & { fault: Parameters<Report['fault']> })[] = [];
  private comparing: Promise<void> | undefined;
  private readonly setAside = new Map<string, SetAside>();
  private readonly failed = new Set<string>();

  constructor(
    private readonly log: Log,
    private readonly replay: Replay,
    private readonly report: Report,
  ) {
    const projections = [...REGISTRY_VIEWS, ...persistenceViews(new JetStreamBlobStore(log))];
    this.rows = new Map(projections.map((projection) => [projection.name, new ExpectedRows(projection)]));
  }

  see(position: number, link: Link | undefined): void {
    this.expected.set(String(position), link ? auditDigest(link) : null);
    const subject = link && logSubject(link.kind, link.id);
    if (subject && erasableKind(subject)) this.erasable.set(String(position), subject);
  }

  async apply(links: readonly Link[]): Promise<void> {
    for (const rows of this.rows.values()) await rows.apply(links);
  }

  /** Once the replay has every tombstone that a view may have seen. */
  finish(): void {
    for (const { subject, position, fault } of this.doubts)
      if (!this.replay.tombstones.follow(subject, position)) this.report.fault(...fault);
    const all = [...this.setAside.values()];
    const lost = all.filter(({ beforeRestore }) => !beforeRestore);
    if (lost.length > 0) this.report.loss(describeSetAside(lost), lost[0]?.from);
    else if (all.length > 0) this.report.warnings.push(describeSetAside(all));
  }

  /** Audit rows change only by erasure, so each block is compared while the next one is read. */
  async compareAudit(all = false): Promise<void> {
    if (!all && this.expected.size < AUDIT_BLOCK) return;
    await this.comparing;
    const [{ expected, erasable }, after, through] = [this, this.auditAfter, this.replay.position];
    [this.expected, this.erasable, this.auditAfter] = [
      new Map<string, string | null>(),
      new Map<string, string>(),
      through,
    ];
    // An event that was gone from this block has its tombstone by now, and its row goes when the view reaches that.
    const minPosition = Math.max(through, await this.log.end());
    const doubt = (key: string): Doubt => ({ subject: erasable.get(key) ?? '', position: Number(key) });
    this.comparing = this.ask('audit', { after: String(after), through: String(through), minPosition }).then((page) => {
      if (page) this.compare('audit', expected, page.rows, (position) => `the row at position ${position}`, doubt);
    });
    if (all) await this.comparing;
  }

  /** Compares the rows of each view of a kind, and in every view the ends of the chains that it has read. */
  async compareEntities(readThrough: (position: number) => Promise<void>): Promise<void> {
    for (const { name, kind } of VIEWS) {
      const rows = this.rows.get(name);
      const prefix = kind ? logSubject(kind, '') : '';
      if (rows) {
        await this.comparePages(name, readThrough, {
          range: {},
          subjects: prefix,
          keyPrefix: prefix,
          commit: () => rows.commit(),
          digestOf: (id) => rows.digestOf(id),
          nameOf: (id) => `the row of ${kind} ${id}`,
        });
      }
      await this.comparePages(name, readThrough, {
        range: { heads: true },
        subjects: prefix,
        keyPrefix: '',
        digestOf: (_, { head }) => headDigest(head),
        nameOf: (subject) => `the end of the chain of ${subject}`,
      });
    }
  }

  /**
   * Rows change under a busy system. So each page comes with the checkpoint that it was read at,
   * and the replay is taken exactly that far before the two are compared.
   */
  private async comparePages(
    view: string,
    readThrough: (position: number) => Promise<void>,
    table: Table,
  ): Promise<void> {
    const { keyPrefix } = table;
    for (let after: string | null = ''; after !== null;) {
      const page = await this.ask(view, { ...table.range, after, minPosition: this.replay.position });
      if (!page) return;
      await readThrough(page.position);
      await table.commit?.();
      const expected = new Map<string, string | null>();
      const first = after ? keyPrefix + after : table.subjects;
      const last = page.next === null ? `${table.subjects}\uffff` : keyPrefix + page.next;
      for (const [subject, { entity, fault }] of this.replay.between(first, last)) {
        const key = subject.slice(keyPrefix.length);
        expected.set(key, entity && !fault ? table.digestOf(key, entity) : null);
      }
      const doubt = (key: string): Doubt => ({ subject: keyPrefix + key, position: page.position });
      this.compare(view, expected, page.rows, table.nameOf, doubt);
      after = page.next;
    }
  }

  private compare(
    view: string,
    expected: Map<string, string | null>,
    rows: RowDigests['rows'],
    name: (key: string) => string,
    doubtOf: (key: string) => Doubt,
  ): void {
    const fault = (key: string, what: string): void => {
      const [doubt, position] = [doubtOf(key), view === 'audit' ? Number(key) || undefined : undefined];
      const found: Parameters<Report['fault']> = [`${view} view`, `${name(key)} ${what}`, position];
      if (erasableKind(doubt.subject)) this.doubts.push({ ...doubt, fault: found });
      else this.report.fault(...found);
    };
    for (const [key, digest] of rows) {
      const wanted = expected.get(key);
      expected.delete(key);
      if (wanted === undefined) fault(key, 'has nothing behind it in the log');
      else if (wanted !== null && wanted !== digest) fault(key, 'differs from the log');
    }
    for (const [key, wanted] of expected) if (wanted !== null) fault(key, 'is missing');
  }

  /** Gives nothing, and reports that once, if the view can't answer. */
  private async ask(view: string, input: object): Promise<DigestPage | undefined> {
    if (this.failed.has(view)) return undefined;
    const attempt = async (): Promise<DigestPage> => {
      const reply = await this.log.nats.request(viewSubject(view, 'digests'), JSON.stringify(input), {
        // No service may publish on the connection's shared inbox, where JetStream answers.
        noMux: true,
        timeout: 30_000,
      });
      const page: DigestPage = answerOf(reply);
      for (const kept of page.setAside) this.setAside.set(kept.schema, kept);
      return page;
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
