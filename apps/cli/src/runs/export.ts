import { access, constants, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, WakelineError } from '@wakeline/domain';
import type { CallOptions, Client } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { writeFileAtomically } from '../files.js';
import type { CommonFlags } from '../flags.js';
import { printJson, sanitizeLine } from '../output.js';

const DEFAULT_RUNS_FOLDER = join('.wakeline', 'runs');

/** `wakeline run export`: writes a run's log, trace, reflection and memories as files, and prints their paths. */
export async function exportRun(id: string, flags: CommonFlags & { out?: string }): Promise<void> {
  const { dir, fileNames } = await writeRunFiles(createClient(flags), id, flags.out);
  if (flags.json) return printJson({ out: dir, files: fileNames });
  for (const name of fileNames) console.log(sanitizeLine(join(dir, name)));
}

export async function writeRunFiles(
  client: Client,
  id: string,
  givenDir: string | undefined,
  options?: CallOptions,
): Promise<{ dir: string; fileNames: string[] }> {
  const files = await client.runFiles(id, options);
  const dir = await createRunFolder(id, givenDir);
  for (const [name, text] of Object.entries(files)) await writeFileAtomically(join(dir, name), text);
  return { dir, fileNames: Object.keys(files) };
}

/** Creates the folder for a run's files, checks that it can be written, and returns its path. */
export async function createRunFolder(id: string, givenDir: string | undefined): Promise<string> {
  const dir = givenDir ?? join(DEFAULT_RUNS_FOLDER, id);
  try {
    await mkdir(dir, { recursive: true });
    await access(dir, constants.W_OK);
    // The default folder is under the working directory, which is often a git clone.
    if (!givenDir) await writeFile(join(DEFAULT_RUNS_FOLDER, '.gitignore'), '*\n');
    return dir;
  } catch (error) {
    throw new WakelineError('validation', `Can't write in ${dir}: ${messageOf(error)}`);
  }
}
