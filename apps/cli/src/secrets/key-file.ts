import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, WakelineError } from '@wakeline/domain';
import { replaceFile } from '../files.js';

/** A worker sees the old key or the new one, whole, and no other user can read either at any moment. */
export async function writeKeyFile(dir: string, name: string, key: string): Promise<void> {
  const path = join(dir, name);
  try {
    await mkdir(dirname(dir), { recursive: true });
    const made = await mkdir(dir, { recursive: true, mode: 0o700 });
    // The default folder is under the working directory, which is often a clone.
    if (made) await writeFile(join(dir, '.gitignore'), '*\n', { mode: 0o600 });
    await replaceFile(path, join(dir, `.${name}.${randomUUID()}`), key, { mode: 0o600, flag: 'wx' });
  } catch (error) {
    throw new WakelineError('internal', `Can't write ${path}: ${messageOf(error)}`);
  }
}
