import { access, constants, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, WakelineError } from '@wakeline/domain';
import type { CallOptions, Client } from '@wakeline/sdk';
import { connect } from '../api/connect.js';
import { writeWhole } from '../files.js';
import type { Shared } from '../flags.js';
import { printable, printJson } from '../output.js';

const DEFAULT_PARENT = join('.wakeline', 'runs');

/** Makes the folder, so that one which can't be written is found before any work is done. */
export async function folderFor(id: string, out: string | undefined): Promise<string> {
  const dir = out ?? join(DEFAULT_PARENT, id);
  try {
    await mkdir(dir, { recursive: true });
    await access(dir, constants.W_OK);
    // The default folder is under the working directory, which is often a clone.
    if (!out) await writeFile(join(DEFAULT_PARENT, '.gitignore'), '*\n');
    return dir;
  } catch (error) {
    throw new WakelineError('validation', `Can't write in ${dir}: ${messageOf(error)}`);
  }
}

export async function writeRunFiles(
  client: Client,
  id: string,
  out: string | undefined,
  options?: CallOptions,
): Promise<{ out: string; files: string[] }> {
  const files = await client.runFiles(id, options);
  const dir = await folderFor(id, out);
  for (const [name, text] of Object.entries(files)) await writeWhole(join(dir, name), text);
  return { out: dir, files: Object.keys(files) };
}

export async function exportRun(id: string, flags: Shared & { out?: string }): Promise<void> {
  const { out, files } = await writeRunFiles(connect(flags), id, flags.out);
  if (flags.json) printJson({ out, files });
  else for (const name of files) console.log(printable(join(out, name)));
}
