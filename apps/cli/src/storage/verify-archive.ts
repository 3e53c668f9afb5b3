import assert from 'node:assert/strict';
import { findKind, formatCount, eventType, isError, messageOf, WakelineError } from '@wakeline/domain';
import { ArchiveFolder, blobFaultOf, blobsOf, logSubject } from '@wakeline/log';
import type { Client } from '@wakeline/sdk';
import { Semaphore } from 'async-mutex';
import { createClient } from '../api/create-client.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote, sanitizeLine } from '../output.js';
import { listSegments, readHistories, type ArchivedHistory } from './archived-histories.js';

const MAX_QUERIES_AT_ONCE = 16;

interface Report {
  segments: number;
  histories: number;
  events: number;
  /** The histories whose tombstone in the log continues their hash chain. */
  proven: number;
  /** The histories whose entity has no tombstone, since it changed or its rule was interrupted before the delete. */
  notErased: number;
  faults: string[];
}

/**
 * `wakeline archive verify`: checks each segment, hash chain and blob of an archive. A tombstone has the hash of its
 * entity's last event, so the log then proves that an archived history is the one that was erased.
 */
export async function verifyArchive(dir: string, flags: CommonFlags & { log: boolean }): Promise<void> {
  const check = new ArchiveCheck(new ArchiveFolder(dir), flags.log ? createClient(flags) : undefined);
  const report = await check.run();
  const { segments, histories, events, proven, notErased, faults } = report;

  if (flags.json) {
    printJson(report);
  } else {
    for (const fault of faults) console.log(sanitizeLine(fault));
    const counts = `${formatCount(histories, 'history', 'histories')} with ${formatCount(events, 'event')}`;
    console.log(`Checked ${counts}, in ${formatCount(segments, 'file')}`);
    if (flags.log) console.log(`The log's tombstones prove ${proven} of them`);
    if (notErased > 0) printNote(`${notErased} are of entities that this log has not erased`);
  }
  if (faults.length > 0) throw new WakelineError('conflict', `Faults found: ${faults.length}`);
}

class ArchiveCheck {
  private readonly report: Report = { segments: 0, histories: 0, events: 0, proven: 0, notErased: 0, faults: [] };
  /** By subject, the fault of each history that its tombstone does not continue, unless a longer copy is proven. */
  private readonly mismatches = new Map<string, string>();
  private readonly provenSubjects = new Set<string>();
  private readonly queries = new Semaphore(MAX_QUERIES_AT_ONCE);

  constructor(
    private readonly folder: ArchiveFolder,
    private readonly client: Client | undefined,
  ) {}

  async run(): Promise<Report> {
    for (const path of await listSegments(this.folder)) {
      this.report.segments++;
      const histories = await readHistories(this.folder, path).catch((error: unknown) => {
        this.report.faults.push(messageOf(error));
        return [];
      });
      await Promise.all(histories.map((history) => this.queries.runExclusive(() => this.check(history, path))));
    }

    for (const [subject, fault] of this.mismatches) {
      if (!this.provenSubjects.has(subject)) this.report.faults.push(fault);
    }
    return this.report;
  }

  private async check(history: ArchivedHistory, path: string): Promise<void> {
    this.report.histories++;
    this.report.events += history.links.length;
    for (const ref of history.entries.flatMap(blobsOf)) {
      const content = await this.folder.readBlob(ref.name).catch(() => undefined);
      const fault = blobFaultOf(ref, content);
      if (fault) this.report.faults.push(`${path}: ${fault}`);
    }
    if (this.client) await this.compareWithTombstone(this.client, history, path);
  }

  private async compareWithTombstone(client: Client, { last }: ArchivedHistory, path: string): Promise<void> {
    const { kind, id, head } = last;
    const { erasure } = findKind(kind);
    assert(erasure, `${path} has a ${kind}, which no rule erases`);
    const type = eventType(kind, erasure.tombstone);
    const page = await client.events({ kind, id, type, limit: 1 }).catch((error: unknown) => {
      if (!isError(error, 'not_found')) throw error;
    });
    const tombstone = page?.items[0]?.event;

    const subject = logSubject(kind, id);
    if (!tombstone) {
      this.report.notErased++;
    } else if (tombstone.prevhash === head.hash) {
      this.report.proven++;
      this.provenSubjects.add(subject);
    } else {
      this.mismatches.set(subject, `${path}: the ${kind} ${id} had another history when it was deleted`);
    }
  }
}
