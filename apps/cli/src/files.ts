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

/** An editor or a Windows shell may have saved a file as UTF-16. Its first two bytes tell. */
export function encodingOf([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  return first === 0xff || second === 0 ? 'utf-16le' : first === 0xfe || first === 0 ? 'utf-16be' : 'utf-8';
}

export function whyUnreadable(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'ENOENT' ? 'there is no such file' : code === 'EISDIR' ? 'it is a folder' : messageOf(error);
}

/** Reads JSON that may have a byte order mark, or be in UTF-16. */
export async function readJson<S extends z.ZodType>(path: string, what: string, schema: S): Promise<z.output<S>> {
  try {
    const bytes = await readFile(path);
    return validate(schema, JSON.parse(new TextDecoder(encodingOf(bytes)).decode(bytes)), 'its');
  } catch (error) {
    const why = whyUnreadable(error).replaceAll('its.', 'its ').replace(/\s+/g, ' ');
    throw new WakelineError('validation', `Can't read ${path} as ${what}: ${why}`);
  }
}
