import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, WakelineError } from '@wakeline/domain';
import { replaceFile } from '@wakeline/log';

const OWNER_ONLY_FOLDER = 0o700;
const OWNER_ONLY_FILE = 0o600;

/**
 * Saves an API key as the file `name` in `dir`. A worker that reads the file meanwhile gets either the whole old key or
 * the whole new key. No other user can read the key at any moment.
 */
export async function writeKeyFile(dir: string, name: string, key: string): Promise<void> {
  const path = join(dir, name);
  try {
    // The parent folders are created first, so that only the folder of keys gets the strict permissions.
    await mkdir(dirname(dir), { recursive: true });
    const createdDir = await mkdir(dir, { recursive: true, mode: OWNER_ONLY_FOLDER });
    // The default folder is under the working directory, which is often a git clone.
    if (createdDir) await writeFile(join(dir, '.gitignore'), '*\n', { mode: OWNER_ONLY_FILE });

    const temporaryPath = join(dir, `.${name}.${randomUUID()}`);
    await replaceFile(path, temporaryPath, key, { mode: OWNER_ONLY_FILE, flag: 'wx' });
  } catch (error) {
    throw new WakelineError('internal', `Can't write ${path}: ${messageOf(error)}`);
  }
}
