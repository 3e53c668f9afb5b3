import { open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';

export type FileContent = Parameters<typeof writeFile>[1];

/**
 * Replaces a file by writing `temporaryPath`, syncing it to disk and renaming it. After a crash, the file at `path` has
 * either all of its old content or all of its new content.
 */
export async function replaceFile(
  path: string,
  temporaryPath: string,
  content: FileContent,
  options: { mode?: number | undefined; flag?: 'wx' },
): Promise<void> {
  try {
    await writeFile(temporaryPath, content, { ...options, flush: true });
    await rename(temporaryPath, path);
  } catch (error) {
    await rm(temporaryPath, { force: true }).catch(() => undefined);
    throw error;
  }

  // The rename survives a crash only once the folder is synced too.
  await syncFolder(dirname(path));
}

export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}
