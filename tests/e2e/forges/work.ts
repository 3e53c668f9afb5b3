import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Proposal } from '../../../libs/boards/src/forges/forge.js';
import { git, type World } from '../../support/forges/index.js';
import { tempDir } from '../../support/scope.js';

/** The title and body of a pull request. */
export const TEXT = { title: 'A bundle', body: 'What it holds.' };

/** A clone of a test's repository on a forge, which pushes branches to open pull requests from. */
export class Work {
  private readonly dir = tempDir();

  constructor(private readonly world: World) {
    this.git('clone', world.cloneUrl, '.');
  }

  git(...args: string[]): string {
    return git(this.dir, ...args);
  }

  /** Pushes one commit on top of `from`, which is the base as it was cloned unless given. */
  push(branch: string, { file = randomUUID(), from }: { file?: string; from?: string } = {}): Proposal {
    const base = this.world.defaultBranch;
    this.git('checkout', '--detach', from ?? `origin/${base}`);
    writeFileSync(join(this.dir, file), randomUUID());
    this.git('add', '.');
    this.git('commit', `--message=Write ${file}`);
    this.git('push', '--force', 'origin', `HEAD:refs/heads/${branch}`);
    return { key: randomUUID(), branch, base, head: this.git('rev-parse', 'HEAD') };
  }
}

/** Runs git in the forge's own bare repository. */
export function onDisk(world: World, ...args: string[]): string {
  return git('.', '--git-dir', world.bareDir, ...args);
}
