// Reads the histories in an archive's segments, and checks each history's hash chain.
import { dirname, sep } from 'node:path';
import { messageOf, WakelineError } from '@wakeline/domain';
import { link, type ArchiveFolder, type Entry, type Link } from '@wakeline/log';

/** The whole history of one entity, as a segment has it. */
export interface ArchivedHistory {
  entries: Entry[];
  links: Link[];
  last: Link;
}

/** The paths of an archive's segments, or of those that hold one kind. */
export async function listSegments(folder: ArchiveFolder, kind?: string): Promise<string[]> {
  const paths = await folder.listSegments().catch((error: unknown) => {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    const cause = isMissing
      ? 'it has no folder named events, which a rule makes when it first archives'
      : messageOf(error);
    throw new WakelineError('validation', `Can't read ${folder.dir} as an archive: ${cause}`);
  });
  if (paths.some((path) => dirname(path) === 'events')) {
    throw new WakelineError('validation', `${folder.dir} is a backup; check it with \`wakeline verify --backup\``);
  }
  return paths.filter((path) => kind === undefined || path.split(sep)[1] === kind);
}

/** It throws if the segment is damaged, or if a history in it does not begin at its first event and go on unbroken. */
export async function readHistories(folder: ArchiveFolder, path: string): Promise<ArchivedHistory[]> {
  try {
    return toHistories(await folder.readSegment(path));
  } catch (error) {
    throw new WakelineError('conflict', `${path} is damaged: ${messageOf(error)}`);
  }
}

function toHistories(entries: Entry[]): ArchivedHistory[] {
  const historiesBySubject = new Map<string, ArchivedHistory>();
  for (const entry of entries) {
    const earlier = historiesBySubject.get(entry.subject);
    const next = link(entry, earlier?.last.head);
    if ('fault' in next) throw new Error(next.detail);

    const history = earlier ?? { entries: [], links: [], last: next };
    history.entries.push(entry);
    history.links.push(next);
    history.last = next;
    historiesBySubject.set(entry.subject, history);
  }
  return [...historiesBySubject.values()];
}
