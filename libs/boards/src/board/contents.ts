import { BOARD_LIMITS, shorten, type BundleContents } from '@wakeline/domain';
import { baseOf } from './changes.js';
import type { Round } from './round.js';

/** Lists the commits and the changed files of a bundle, for people who have no clone at hand. */
export async function contentsOf({ board, clone }: Round, head: string): Promise<BundleContents> {
  const { git, tip } = clone;
  const base = await baseOf(clone, head);
  const clean = (text: string): string => shorten(board.secrets.redact(text), BOARD_LIMITS.listedChars);
  const log = await git.lines([
    'log',
    '--reverse',
    '--no-show-signature',
    '--format=%H%x00%an%x00%s',
    `${tip}..${head}`,
  ]);
  const diff = await git.read(['diff', '--numstat', '-z', '--no-renames', '--no-relative', base, head]);
  const stats = diff.split('\0').filter(Boolean);
  const commits = log.slice(0, BOARD_LIMITS.listedCommits).map((line) => {
    const [commit = '', author = '', subject = ''] = line.split('\0');
    return { commit, author: clean(author), subject: clean(subject) };
  });
  const files = stats.slice(0, BOARD_LIMITS.listedFiles).map((stat) => {
    const [added, removed, ...path] = stat.split('\t');
    return { path: clean(path.join('\t')), added: lineCount(added), removed: lineCount(removed) };
  });
  return { commits, commitCount: log.length, files, fileCount: stats.length };
}

/** Git gives a dash for a binary file. */
function lineCount(field: string | undefined): number | null {
  return field === '-' ? null : Number(field);
}
