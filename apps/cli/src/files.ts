import { mkdir, open, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { decodeText, messageOf, validate, WakelineError, whyUnreadable } from '@wakeline/domain';
import { z } from 'zod';

export const FormatVersion = z.int().min(1).max(1, 'is of a newer Wakeline');

/** Replaces a file in one step, and on disk: after a crash it is the old one or the new one, whole. */
export async function writeWhole(name: string, content: Parameters<typeof writeFile>[1]): Promise<void> {
  const path = await realpath(name).catch(() => name);
  const partial = `${path}.partial`;
  try {
    // A pipe or a device is written to, and never replaced.
    if ((await stat(path).catch(() => undefined))?.isFile() === false) return await writeFile(name, content);
    await mkdir(dirname(path), { recursive: true });
    const file = await open(partial, 'w');
    await writeFile(file, content)
      .then(() => file.sync())
      .finally(() => file.close());
    await rename(partial, path);
    const folder = await open(dirname(path));
    await folder.sync().finally(() => folder.close());
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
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
