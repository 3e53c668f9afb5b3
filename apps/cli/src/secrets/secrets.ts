// The verbs of `wakeline secret`. They keep API keys in a local folder, one in each file, where a worker reads them.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { WakelineError } from '@wakeline/domain';
import { KEY_HELP, KEY_NAMES, KEY_OF, type KeyName } from '@wakeline/worker';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote, sanitizeLine } from '../output.js';
import { secretsFolderOf } from './folder.js';
import { writeKeyFile } from './key-file.js';
import { readKey } from './read-key.js';

const NAME_COLUMN_WIDTH = 30;

export interface SecretFlags extends CommonFlags {
  data: string;
  dir?: string;
}

export async function setSecret([nameArg = '', ...extraArgs]: string[], flags: SecretFlags): Promise<void> {
  if (extraArgs.length > 0 || nameArg.includes('=')) {
    throw new WakelineError(
      'validation',
      'A key is never an argument, which other users and the shell history can see. ' +
        'Run `wakeline secret set NAME`, and paste it or pipe it in.',
    );
  }

  const name = parseKeyName(nameArg);
  const dir = keyFolderOf(flags);
  const key = await readKey(name);
  await writeKeyFile(dir, name, key);
  printResult('Saved', name, dir, flags);

  // A data folder with no log has never been used by `wakeline dev`, so the user may be in the wrong folder.
  const isInUnusedDataFolder = dir === resolve(flags.data, 'secrets') && !existsSync(join(flags.data, 'log'));
  if (isInUnusedDataFolder && !flags.json) {
    printNote(
      'only commands that run in this folder find it; for a `wakeline dev` elsewhere, give its data folder with --data',
    );
  }
}

export function listSecrets(flags: SecretFlags): void {
  const dir = keyFolderOf(flags);
  const names = KEY_NAMES.filter((name) => existsSync(join(dir, name)));
  if (flags.json) printJson({ dir, names });
  else if (names.length > 0) console.log(names.join('\n'));
  else printNote(`no keys are saved in ${dir}`);
}

export async function removeSecret(nameArg: string, flags: SecretFlags): Promise<void> {
  const name = parseKeyName(nameArg);
  const dir = keyFolderOf(flags);
  const path = join(dir, name);
  if (!existsSync(path)) throw new WakelineError('not_found', `No ${name} is saved in ${dir}`);
  await rm(path);
  printResult('Removed', name, dir, flags);
}

/** Accepts a key's name, such as GEMINI_API_KEY, or its provider's name, such as gemini, in any case. */
function parseKeyName(nameArg: string): KeyName {
  const byKeyName = KEY_NAMES.find((name) => name === nameArg.toUpperCase());
  const [, byProvider] = Object.entries(KEY_OF).find(([provider]) => provider === nameArg.toLowerCase()) ?? [];
  const keyName = byKeyName ?? byProvider;
  if (keyName) return keyName;

  // The error does not quote the argument, which may be the key itself.
  const knownNames = KEY_NAMES.map((name) => `  ${name.padEnd(NAME_COLUMN_WIDTH)}${KEY_HELP[name]}`);
  throw new WakelineError('validation', ["That is not a key's name. The names are:", ...knownNames].join('\n'));
}

function keyFolderOf({ dir, data }: SecretFlags): string {
  return resolve(dir || secretsFolderOf(data));
}

function printResult(action: 'Saved' | 'Removed', name: KeyName, dir: string, { json }: SecretFlags): void {
  if (json) printJson({ dir, name });
  else console.log(`${action} ${sanitizeLine(join(dir, name))}`);
}
