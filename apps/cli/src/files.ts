import { mkdir, open, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, validate, WakelineError, whyUnreadable } from '@wakeline/domain';
import { decodeText } from '@wakeline/sdk';
import { z } from 'zod';

export const FormatVersion = z.int().min(1).max(1, 'is of a newer Wakeline');

type Content = Parameters<typeof writeFile>[1];

/** Replaces a file in one step, and on disk: after a crash it is the old one or the new one, whole. */
export async function replaceFile(
  path: string,
  partial: string,
  content: Content,
  options: { mode?: number | undefined; flag?: 'wx' },
): Promise<void> {
  try {
    await writeFile(partial, content, { ...options, flush: true });
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw error;
  }
  const folder = await open(dirname(path));
  await folder.sync().finally(() => folder.close());
}

/** Writes to a path that a user named, which may be a link, or in a folder that is not there yet. */
export async function writeWhole(name: string, content: Content): Promise<void> {
  const path = await realpath(name).catch(() => name);
  try {
    const old = await stat(path).catch(() => undefined);
    if (old?.isDirectory()) throw new WakelineError('validation', `Can't write ${path}: it is a folder`);
    // A pipe or a device is written to, and never replaced.
    if (old?.isFile() === false) return await writeFile(name, content);
    await mkdir(dirname(path), { recursive: true });
    // A private file stays private.
    await replaceFile(path, `${path}.partial`, content, { mode: old && old.mode & 0o777 });
  } catch (error) {
    throw error instanceof WakelineError
      ? error
      : new WakelineError('internal', `Can't write ${path}: ${messageOf(error)}`);
  }
}

/** Reads JSON that may have a byte order mark, or be in UTF-16. */
export async function readJson<S extends z.ZodType>(path: string, what: string, schema: S): Promise<z.output<S>> {
  try {
    const bytes = await readFile(path);
    return validate(schema, JSON.parse(decodeText(bytes)), 'its');
  } catch (error) {
    const why = whyUnreadable(error).replaceAll('its.', 'its ').replace(/\s+/g, ' ');
    throw new WakelineError('validation', `Can't read ${path} as ${what}: ${why}`);
  }
}
