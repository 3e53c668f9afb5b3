import { join } from 'node:path';

/** The folder that holds API keys, one in each file: `WAKELINE_SECRETS_DIR`, or else `secrets` in the data folder. */
export function secretsFolderOf(dataDir = '.wakeline'): string {
  return process.env.WAKELINE_SECRETS_DIR?.trim() || join(dataDir, 'secrets');
}
