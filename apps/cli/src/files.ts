// Reads and writes the files that the CLI keeps for a user, such as exports, backups, seals and keys.
import { mkdir, readFile, realpath, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, validate, WakelineError, whyFileUnreadable } from '@wakeline/domain';
import { replaceFile, type FileContent } from '@wakeline/log';
import { decodeText } from '@wakeline/sdk';
import { z } from 'zod';

/** The `version` field of a backup's manifest and of a seal. */
export const FormatVersion = z.int().min(1).max(1, 'is of a newer Wakeline');

const PERMISSION_BITS = 0o777;

/** Replaces the file at a path that a user gave. The path may be a link, or be in a folder that does not exist yet. */
export async function writeFileAtomically(givenPath: string, content: FileContent): Promise<void> {
  const path = await realpath(givenPath).catch(() => givenPath);
  try {
    const existing = await stat(path).catch(() => undefined);
    if (existing?.isDirectory()) throw new WakelineError('validation', `Can't write ${path}: it is a folder`);
    // A pipe or a device is written to, and never replaced.
    if (existing && !existing.isFile()) return await writeFile(givenPath, content);

    await mkdir(dirname(path), { recursive: true });
    // The new file takes the old file's permissions, so that a private file stays private.
    const mode = existing ? existing.mode & PERMISSION_BITS : undefined;
    await replaceFile(path, `${path}.partial`, content, { mode });
  } catch (error) {
    if (error instanceof WakelineError) throw error;
    throw new WakelineError('internal', `Can't write ${path}: ${messageOf(error)}`);
  }
}

/**
 * Reads and validates a JSON file, which may have a byte order mark or be in UTF-16.
 * `description` says in errors what the file should be, such as "a seal".
 */
export async function readJsonFile<S extends z.ZodType>(
  path: string,
  description: string,
  schema: S,
): Promise<z.output<S>> {
  try {
    const bytes = await readFile(path);
    return validate(schema, JSON.parse(decodeText(bytes)), 'its');
  } catch (error) {
    // `validate` names a bad field as "its.version", which becomes "its version".
    const reason = whyFileUnreadable(error).replaceAll('its.', 'its ').replace(/\s+/g, ' ');
    throw new WakelineError('validation', `Can't read ${path} as ${description}: ${reason}`);
  }
}
