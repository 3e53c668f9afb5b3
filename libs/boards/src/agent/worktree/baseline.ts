import { existsSync } from 'node:fs';
import { lstat, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../../git/git.js';
import { listSubmodules } from '../../git/submodules.js';

/** The content of a baseline's file. */
interface BaselineData {
  start: string;
  signatures: [path: string, signature: string][];
}

/**
 * A record of an agent's worktree from just before its coding program runs. It covers all that git could later take for
 * a change: each submodule's commit, and each file that already looked changed. A path that is still as recorded is not
 * the program's work.
 */
export class Baseline {
  private constructor(
    private readonly git: Git,
    private readonly data: BaselineData,
  ) {}

  /** Records the worktree's submodules, and the paths that look changed now. */
  static async capture(git: Git, changedPaths: readonly string[]): Promise<Baseline> {
    const submodules = await listSubmodules(git);
    const signatures: BaselineData['signatures'] = [];
    for (const path of new Set([...submodules, ...changedPaths])) {
      signatures.push([path, await signatureOf(git, path)]);
    }
    const start = await git.read(['rev-parse', 'HEAD']);
    return new Baseline(git, { start, signatures });
  }

  /** A worktree that has had no attempt has no such file, and its submodules then count as untouched. */
  static async load(git: Git, file: string): Promise<Baseline> {
    if (!existsSync(file)) return Baseline.capture(git, []);
    return new Baseline(git, JSON.parse(await readFile(file, 'utf8')) as BaselineData);
  }

  /** The baseline must outlast a crash, since the agent's next start commits the work of the interrupted attempt. */
  async save(file: string): Promise<void> {
    await writeFile(`${file}.new`, JSON.stringify(this.data));
    await rename(`${file}.new`, file);
  }

  /** The commit at which the attempt began. */
  get startCommit(): string {
    return this.data.start;
  }

  /** The recorded paths that are still as they were. */
  async findUntouchedPaths(): Promise<Set<string>> {
    const paths = new Set<string>();
    for (const [path, signature] of this.data.signatures) {
      if ((await signatureOf(this.git, path)) === signature) paths.add(path);
    }
    return paths;
  }
}

/** A text that changes when the path does: a repository's commit, or a file's size, mode and time. */
async function signatureOf(git: Git, path: string): Promise<string> {
  const fullPath = join(git.dir, path);
  if (existsSync(join(fullPath, '.git'))) return (await git.at(fullPath).commitOf('HEAD')) ?? 'no commit';
  const stats = await lstat(fullPath, { bigint: true }).catch(() => undefined);
  return stats ? `${stats.size} ${stats.mode} ${stats.mtimeNs}` : 'missing';
}
