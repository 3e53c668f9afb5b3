import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { WakelineError } from '@wakeline/domain';
import { KEY_HELP, KEY_NAMES, KEY_OF, type KeyName } from '@wakeline/worker';
import type { Shared } from '../flags.js';
import { note, printable, printJson } from '../output.js';
import { secretsFolder } from './folder.js';
import { writeKeyFile } from './key-file.js';
import { readKey } from './read-key.js';

export interface SecretOptions extends Shared {
  data: string;
  dir?: string;
}

export async function setSecret([given = '', ...more]: string[], options: SecretOptions): Promise<void> {
  if (more.length > 0 || given.includes('=')) {
    throw new WakelineError(
      'validation',
      'A key is never an argument, which other users and the shell history can see. ' +
        'Run `wakeline secret set NAME`, and paste it or pipe it in.',
    );
  }
  const [name, dir] = [nameOf(given), folderOf(options)];
  await writeKeyFile(dir, name, await readKey(name));
  report('Saved', name, dir, options);
  if (dir === resolve(options.data, 'secrets') && !existsSync(join(options.data, 'log')) && !options.json)
    note(
      `only commands that run in this folder find it; for a \`wakeline dev\` elsewhere, give its data folder with --data`,
    );
}

export function listSecrets(options: SecretOptions): void {
  const dir = folderOf(options);
  const names = KEY_NAMES.filter((name) => existsSync(join(dir, name)));
  if (options.json) printJson({ dir, names });
  else if (names.length > 0) console.log(names.join('\n'));
  else note(`no keys are saved in ${dir}`);
}

export async function removeSecret(given: string, options: SecretOptions): Promise<void> {
  const [name, dir] = [nameOf(given), folderOf(options)];
  if (!existsSync(join(dir, name))) throw new WakelineError('not_found', `No ${name} is saved in ${dir}`);
  await rm(join(dir, name));
  report('Removed', name, dir, options);
}

function nameOf(given: string): KeyName {
  const name =
    KEY_NAMES.find((known) => known === given.toUpperCase()) ??
    Object.entries(KEY_OF).find(([provider]) => provider === given.toLowerCase())?.[1];
  if (name) return name;
  // What was given is not quoted: it may be the key itself.
  const known = KEY_NAMES.map((known) => `  ${known.padEnd(30)}${KEY_HELP[known]}`);
  throw new WakelineError('validation', ["That is not a key's name. The names are:", ...known].join('\n'));
}

function folderOf({ dir, data }: SecretOptions): string {
  return resolve(dir || secretsFolder(data));
}

function report(done: string, name: KeyName, dir: string, { json }: SecretOptions): void {
  if (json) printJson({ dir, name });
  else console.log(`${done} ${printable(join(dir, name))}`);
}
