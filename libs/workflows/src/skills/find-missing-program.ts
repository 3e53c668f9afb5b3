import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { quote, referencesIn, type LocalSkill } from '@wakeline/domain';

const DEFAULT_PATH = '/usr/bin:/bin';

/**
 * Checks that a skill's program could be started on this machine, before a run's first step. Returns a phrase for what
 * is missing, such as `the program "git"`, or undefined if nothing is known to be missing.
 */
export function findMissingProgram(skill: LocalSkill, workerPath: string | undefined): string | undefined {
  const { command: [program = ''] = [], cwd = '.', env } = skill;
  // A `${{ … }}` reference has no value until its step runs, so it is too early to check.
  if (referencesIn([cwd, env?.PATH]).length > 0) return undefined;
  if (!isFolder(cwd)) return `the folder ${quote(cwd)}`;

  const searchPath = env?.PATH ?? (workerPath || DEFAULT_PATH);
  const folders = program.includes('/') ? ['.'] : searchPath.split(delimiter);
  const exists = folders.some((folder) => isExecutableFile(resolve(cwd, folder, program)));
  return exists ? undefined : `the program ${quote(program)}`;
}

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return !isFolder(path);
  } catch {
    return false;
  }
}
