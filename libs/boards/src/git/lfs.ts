import { existsSync } from 'node:fs';
import type { Git } from './git.js';

/**
 * Whether Git LFS is installed and holds files in this clone. LFS uploads its files from a hook, so a push without
 * hooks would send only their pointers.
 */
export async function usesLfs(git: Git): Promise<boolean> {
  const commonDir = await git.read(['rev-parse', '--path-format=absolute', '--git-common-dir']);
  return existsSync(`${commonDir}/lfs/objects`) && git.succeeds(['lfs', 'version']);
}
