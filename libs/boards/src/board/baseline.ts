import { existsSync } from 'node:fs';
import { lstat, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../git/git.js';
import { submodulesOf } from '../git/submodules.js';

interface Stored {
  start: string;
  signatures: [path: string, signature: string][];
}

/**
 * What a worktree had before the program ran that git could later take for a change: each submodule's commit, and each
 * file that already looked changed. Whatever is still as it was then is not the program's work.
 */
export class Baseline {
  private constructor(
    private readonly git: Git,
    private readonly stored: Stored,
  ) {}

  /** `paths` are those that look changed now. */
  static async take(git: Git, paths: readonly string[]): Promise<Baseline> {
    const signatures: Stored['signatures'] = [];
    for (const path of new Set([...(await submodulesOf(git)), ...paths]))
      signatures.push([path, await signatureOf(git, path)]);
    return new Baseline(git, { start: await git.read(['rev-parse', 'HEAD']), signatures });
  }

  /** A worktree that has had no attempt has no file, and its submodules then count as untouched. */
  static async read(git: Git, file: string): Promise<Baseline> {
    if (!existsSync(file)) return Baseline.take(git, []);
    return new Baseline(git, JSON.parse(await readFile(file, 'utf8')) as Stored);
  }

  /** The baseline must outlast a crash, since the next start commits the work of the attempt that was cut short. */
  async save(file: string): Promise<void> {
    await writeFile(`${file}.new`, JSON.stringify(this.stored));
    await rename(`${file}.new`, file);
  }

  /** The commit at which the attempt began. */
  get start(): string {
    return this.stored.start;
  }

  /** The paths that are still as they were. */
  async untouched(): Promise<Set<string>> {
    const paths = new Set<string>();
    for (const [path, signature] of this.stored.signatures) {
      if ((await signatureOf(this.git, path)) === signature) paths.add(path);
    }
    return paths;
  }
}

async function signatureOf(git: Git, path: string): Promise<string> {
  const place = join(git.dir, path);
  if (existsSync(join(place, '.git'))) return (await git.at(place).commitOf('HEAD')) ?? 'no commit';
  const stats = await lstat(place, { bigint: true }).catch(() => undefined);
  return stats ? `${stats.size} ${stats.mode} ${stats.mtimeNs}` : 'missing';
}
