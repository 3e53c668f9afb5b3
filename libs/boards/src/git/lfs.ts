import { existsSync } from 'node:fs';
import type { Git } from './git.js';

/** Whether Git LFS holds files in this clone. It uploads them from a hook, so a push without hooks sends only pointers. */
export async function usesLfs(git: Git): Promise<boolean> {
  const common = await git.read(['rev-parse', '--path-format=absolute', '--git-common-dir']);
  return existsSync(`${common}/lfs/objects`) && (await git.attempt(['lfs', 'version'])).code === 0;
}
