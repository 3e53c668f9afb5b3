import { mkdir, open, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, validate, WakelineError } from '@wakeline/domain';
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

/** Reads JSON that may have been through an editor or a Windows shell, which add byte order marks or use UTF-16. */
export async function readJson<S extends z.ZodType>(path: string, what: string, schema: S): Promise<z.output<S>> {
  try {
    const bytes = await readFile(path);
    const encoding =
      bytes[0] === 0xff || bytes[1] === 0 ? 'utf-16le' : bytes[0] === 0xfe || bytes[0] === 0 ? 'utf-16be' : 'utf-8';
    return validate(schema, JSON.parse(new TextDecoder(encoding).decode(bytes)), 'its');
  } catch (error) {
    const why =
      (error as NodeJS.ErrnoException).code === 'ENOENT'
        ? 'there is no such file'
        : messageOf(error).replaceAll('its.', 'its ').replace(/\s+/g, ' ');
    throw new WakelineError('validation', `Can't read ${path} as ${what}: ${why}`);
  }
}
