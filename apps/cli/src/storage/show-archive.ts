// `wakeline archive show`: reads an archive, with no server.
import {
  decodeBlobText,
  findKind,
  inlineBlobs,
  messageOf,
  WakelineError,
  type BlobRef,
  type HistoryItem,
} from '@wakeline/domain';
import { ArchiveFolder, blobFaultOf, blobName, type Link } from '@wakeline/log';
import { EVENT_COLUMNS, eventCellsOf } from '../api/event-cells.js';
import { printTable } from '../api/tables.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';
import { listSegments, readHistories, type ArchivedHistory } from './archived-histories.js';

/** Prints a line for each history as it is read, since an archive may have millions. */
export async function listArchived(dir: string, kind: string, flags: CommonFlags): Promise<void> {
  let isEmpty = true;
  for await (const { last } of readKind(new ArchiveFolder(dir), kind)) {
    const { id, event } = last;
    if (isEmpty && !flags.json) console.log(`${'LAST EVENT'.padEnd(event.time.length)}  ID`);
    if (flags.json) printJson({ id, events: event.revision, finishedAt: event.time });
    else console.log(`${event.time}  ${id}`);
    isEmpty = false;
  }
  if (isEmpty) printNote(`the archive has no ${kind}`);
}

/** With `--json`, it prints each event on a line, with the texts of its blobs in their places. */
export async function showArchived(dir: string, kind: string, id: string, flags: CommonFlags): Promise<void> {
  const folder = new ArchiveFolder(dir);
  let links: Link[] = [];
  for await (const history of readKind(folder, kind)) {
    // An entity that changed just as it was archived is archived again later, with a longer history.
    if (history.last.id === id && history.links.length > links.length) links = history.links;
  }
  if (links.length === 0) throw new WakelineError('not_found', `The archive has no ${kind} ${id}`);

  if (!flags.json) {
    const rows = links.map(({ head, event }) => eventCellsOf({ position: head.position, event }));
    return printTable(EVENT_COLUMNS, rows);
  }
  for (const link of links) printJson(await withBlobTexts(folder, link));
}

/** A damaged file makes the command fail in the end, but hides no other file's histories. */
async function* readKind(folder: ArchiveFolder, kind: string): AsyncGenerator<ArchivedHistory> {
  for (const path of await listSegments(folder, kind)) {
    yield* await readHistories(folder, path).catch((error: unknown) => {
      printNote(`a file is left out: ${messageOf(error)}`);
      process.exitCode = 1;
      return [];
    });
  }
}

async function withBlobTexts(folder: ArchiveFolder, { kind, id, head, event, change }: Link): Promise<HistoryItem> {
  const readText = async (ref: BlobRef): Promise<string> => {
    const name = blobName(kind, id, ref.digest);
    const content = await folder.readBlob(name).catch(() => undefined);
    const fault = blobFaultOf({ name, ...ref }, content);
    if (!content || fault) throw new WakelineError('conflict', `In the archive, ${fault}`);
    return decodeBlobText(content);
  };
  const schema = findKind(kind).events[change.name];
  const data = schema ? await inlineBlobs(schema, event.data, readText) : event.data;
  return { position: head.position, event: { ...event, data } };
}
