import { VIEWS } from '@wakeline/domain';
import {
  auditDigest,
  describeSetAside,
  JetStreamBlobStore,
  logSubject,
  type Entity,
  type Link,
  type Log,
} from '@wakeline/log';
import { persistenceViews } from '@wakeline/persistence';
import { ExpectedRows, headDigest, type DigestRange, type RowDigests } from '@wakeline/projection';
import { REGISTRY_VIEWS } from '@wakeline/registry';
import type { Replay } from './replay.js';
import { erasableKindOf } from './tombstones.js';
import type { ReportedFault, VerifyReport } from './verify-report.js';
import { ViewDigestReader } from './view-digests.js';

const AUDIT_BLOCK_ROWS = 5000;
/** It sorts after every character that a subject can have. */
const LAST_CHARACTER = '\uffff';

/** The digest that each row should have, by the row's key. It is null if a fault in the log is reported for the row. */
type ExpectedDigests = Map<string, string | null>;

interface RowDifference {
  key: string;
  problem: string;
}

/** A fault in a row, which is dismissed if the row's entity turns out to have been deleted after `position`. */
interface SuspectedFault {
  fault: ReportedFault;
  subject: string;
  position: number;
}

/** Describes a set of a view's rows that has one row for each entity. */
interface EntityTable {
  view: string;
  /** With `heads`, the rows are the view's record of each entity's last event, and not the view's own tables. */
  range: Pick<DigestRange, 'heads'>;
  /** What the subjects of the table's entities begin with. */
  subjectPrefix: string;
  /** What to put before a row's key to get its entity's subject. */
  keyPrefix: string;
  /** Brings `expectedDigestOf` up to date with the replay. */
  commitExpected?: () => Promise<void>;
  /** It gives undefined if the entity should have no row. */
  expectedDigestOf: (key: string, entity: Entity) => string | undefined;
  describeRow: (key: string) => string;
}

/**
 * The part of `wakeline verify` that compares the views, which are tables in Postgres, with the log that they are built
 * from. It works out each row from the replayed events, and compares that row's digest with the digest of the real row.
 * The audit view has a row for each event, and is compared block by block. The other views are compared by entity.
 */
export class ViewCheck {
  private readonly digests: ViewDigestReader;
  /** The rows that each view should have, from running that view's own code in memory, by the view's name. */
  private readonly expectedRowsByView: Map<string, ExpectedRows>;
  private readonly suspectedFaults: SuspectedFault[] = [];
  private auditBlock = createAuditBlock(0);
  private auditComparison: Promise<void> | undefined;

  constructor(
    private readonly log: Log,
    private readonly replay: Replay,
    private readonly report: VerifyReport,
  ) {
    this.digests = new ViewDigestReader(log, report);
    const projections = [...REGISTRY_VIEWS, ...persistenceViews(new JetStreamBlobStore(log))];
    this.expectedRowsByView = new Map(projections.map((projection) => [projection.name, new ExpectedRows(projection)]));
  }

  /** Must be called for each entry of the log. An entry that is not a valid event has no link. */
  expectAuditRow(position: number, link: Link | undefined): void {
    const key = String(position);
    this.auditBlock.expected.set(key, link ? auditDigest(link) : null);
    if (!link) return;
    const subject = logSubject(link.kind, link.id);
    if (erasableKindOf(subject)) this.auditBlock.erasableSubjects.set(key, subject);
  }

  async expectEntityRows(links: readonly Link[]): Promise<void> {
    for (const expectedRows of this.expectedRowsByView.values()) await expectedRows.apply(links);
  }

  async compareAuditBlockIfFull(): Promise<void> {
    if (this.auditBlock.expected.size >= AUDIT_BLOCK_ROWS) await this.startAuditComparison();
  }

  async compareLastAuditBlock(): Promise<void> {
    await this.startAuditComparison();
    await this.auditComparison;
  }

  /**
   * Compares each view's rows of entities, and each view's record of the last event that it has read of each entity.
   * `replayThrough` must advance the replay to a position.
   */
  async compareEntities(replayThrough: (position: number) => Promise<void>): Promise<void> {
    for (const { name: view, kind } of VIEWS) {
      const subjectPrefix = kind ? logSubject(kind, '') : '';
      const expectedRows = this.expectedRowsByView.get(view);
      if (expectedRows) {
        await this.compareTable(replayThrough, {
          view,
          range: {},
          subjectPrefix,
          keyPrefix: subjectPrefix,
          commitExpected: () => expectedRows.commit(),
          expectedDigestOf: (id) => expectedRows.digestOf(id),
          describeRow: (id) => `the row of ${kind} ${id}`,
        });
      }
      await this.compareTable(replayThrough, {
        view,
        range: { heads: true },
        subjectPrefix,
        keyPrefix: '',
        expectedDigestOf: (_, { head }) => headDigest(head),
        describeRow: (subject) => `the end of the chain of ${subject}`,
      });
    }
  }

  /** Must be called only once the replay has every tombstone that a view may have applied. */
  finish(): void {
    for (const { fault, subject, position } of this.suspectedFaults) {
      if (!this.replay.tombstones.isDeletedAfter(subject, position)) this.report.addFault(fault);
    }

    // Tables that were set aside show that the log has lost events. After a restore that is expected, and only a
    // warning.
    const setAside = [...this.digests.setAsideTables.values()];
    const unexplained = setAside.filter(({ beforeRestore }) => !beforeRestore);
    if (unexplained.length > 0) this.report.addLoss(describeSetAside(unexplained), unexplained[0]?.from);
    else if (setAside.length > 0) this.report.warnings.push(describeSetAside(setAside));
  }

  /** Audit rows change only by erasure, so a block can be compared in the background while the next block is read. */
  private async startAuditComparison(): Promise<void> {
    await this.auditComparison;
    const block = this.auditBlock;
    const through = this.replay.position;
    this.auditBlock = createAuditBlock(through);

    // If an event of this block was erased, its tombstone is in the log by now. The view drops the event's row on
    // reaching that tombstone, so the view must first catch up with the log's present end.
    const minPosition = Math.max(through, await this.log.end());
    this.auditComparison = this.compareAuditBlock(block, through, minPosition);
  }

  private async compareAuditBlock(block: AuditBlock, through: number, minPosition: number): Promise<void> {
    const request = { after: String(block.after), through: String(through), minPosition };
    const page = await this.digests.readPage('audit', request);
    if (!page) return;

    for (const { key, problem } of findDifferences(block.expected, page.rows)) {
      const position = Number(key);
      const detail = `the row at position ${key} ${problem}`;
      const fault = { where: 'audit view', detail, position: position || undefined };
      this.addRowFault({ fault, subject: block.erasableSubjects.get(key) ?? '', position });
    }
  }

  /**
   * On a busy system the rows keep changing. So each page comes with the position in the log at which it was read, and
   * the replay is advanced exactly that far before the two are compared.
   */
  private async compareTable(replayThrough: (position: number) => Promise<void>, table: EntityTable): Promise<void> {
    const { view } = table;
    let after: string | null = '';
    while (after !== null) {
      const page = await this.digests.readPage(view, { ...table.range, after, minPosition: this.replay.position });
      if (!page) return;
      await replayThrough(page.position);
      await table.commitExpected?.();

      const expected = this.expectedDigestsOf(table, after, page.next);
      for (const { key, problem } of findDifferences(expected, page.rows)) {
        const fault = { where: `${view} view`, detail: `${table.describeRow(key)} ${problem}` };
        this.addRowFault({ fault, subject: table.keyPrefix + key, position: page.position });
      }
      after = page.next;
    }
  }

  /** The first page has an empty `afterKey`, and the last page has no `throughKey`. */
  private expectedDigestsOf(table: EntityTable, afterKey: string, throughKey: string | null): ExpectedDigests {
    const { keyPrefix, subjectPrefix } = table;
    const afterSubject = afterKey ? keyPrefix + afterKey : subjectPrefix;
    const throughSubject = throughKey === null ? subjectPrefix + LAST_CHARACTER : keyPrefix + throughKey;

    const expected: ExpectedDigests = new Map();
    for (const [subject, { entity, fault }] of this.replay.entitiesBetween(afterSubject, throughSubject)) {
      const key = subject.slice(keyPrefix.length);
      const digest = entity && !fault ? table.expectedDigestOf(key, entity) : null;
      if (digest !== undefined) expected.set(key, digest);
    }
    return expected;
  }

  /** If the row's entity can be deleted, a delete during the check may explain the fault, so `finish` decides. */
  private addRowFault(suspected: SuspectedFault): void {
    if (erasableKindOf(suspected.subject)) this.suspectedFaults.push(suspected);
    else this.report.addFault(suspected.fault);
  }
}

/** The audit view's expected rows for the positions after `after`. A row's key is its position. */
interface AuditBlock {
  after: number;
  expected: ExpectedDigests;
  /** The subject of each row whose entity can be deleted, by the row's key. */
  erasableSubjects: Map<string, string>;
}

function createAuditBlock(after: number): AuditBlock {
  return { after, expected: new Map(), erasableSubjects: new Map() };
}

/** It removes the keys that it finds from `expected`, so that the missing rows are what is left. */
function findDifferences(expected: ExpectedDigests, actualRows: RowDigests['rows']): RowDifference[] {
  const differences: RowDifference[] = [];
  for (const [key, digest] of actualRows) {
    const expectedDigest = expected.get(key);
    expected.delete(key);
    if (expectedDigest === undefined) {
      differences.push({ key, problem: 'has nothing behind it in the log' });
    } else if (expectedDigest !== null && expectedDigest !== digest) {
      differences.push({ key, problem: 'differs from the log' });
    }
  }

  for (const [key, expectedDigest] of expected) {
    if (expectedDigest !== null) differences.push({ key, problem: 'is missing' });
  }
  return differences;
}
