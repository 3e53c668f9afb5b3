import { BOARD_LIMITS, shorten, type BundleContents } from '@wakeline/domain';
import type { Round } from '../round.js';
import { forkPointOf } from './compare-heads.js';

/**
 * Lists the first commits and changed files of a bundle, and counts them all. The board stores the list, so that people
 * can review the bundle without a clone.
 */
export async function readBundleContents({ board, clone }: Round, head: string): Promise<BundleContents> {
  const { git, baseTip } = clone;
  const base = await forkPointOf(clone, head);
  // Each line has the hash, the author's name and the subject, with a NUL between them.
  const logFlags = ['--reverse', '--no-show-signature', '--format=%H%x00%an%x00%s'];
  const commitLines = await git.readLines(['log', ...logFlags, `${baseTip}..${head}`]);
  const fileLines = await git.readEntries(['diff', '--numstat', '-z', '--no-renames', '--no-relative', base, head]);

  const sanitize = (text: string): string => shorten(board.secrets.redact(text), BOARD_LIMITS.listedChars);
  const commits = commitLines.slice(0, BOARD_LIMITS.listedCommits).map((line) => {
    const [commit = '', author = '', subject = ''] = line.split('\0');
    return { commit, author: sanitize(author), subject: sanitize(subject) };
  });
  const files = fileLines.slice(0, BOARD_LIMITS.listedFiles).map((line) => {
    const [added, removed, ...pathParts] = line.split('\t');
    return { path: sanitize(pathParts.join('\t')), added: lineCountOf(added), removed: lineCountOf(removed) };
  });
  return { commits, commitCount: commitLines.length, files, fileCount: fileLines.length };
}

/** Git prints a dash for a binary file. */
function lineCountOf(field: string | undefined): number | null {
  return field === '-' ? null : Number(field);
}
