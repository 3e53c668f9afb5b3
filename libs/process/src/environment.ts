import { realpathSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';

export type Environment = Record<string, string | undefined>;

/**
 * Variables that name a process's folder or repository. A program that inherited them in another folder would work in
 * this process's folder instead of its own.
 */
const LOCATION_VARIABLES = new Set([
  // Shells set these.
  'PWD',
  'OLDPWD',
  // Package managers set these for a script.
  'INIT_CWD',
  'PROJECT_CWD',
  'PNPM_SCRIPT_SRC_DIR',
  'npm_config_local_prefix',
  'npm_package_json',
  // Git sets these for a hook or an alias, and obeys them in any folder.
  'GIT_DIR',
  'GIT_COMMON_DIR',
  'GIT_WORK_TREE',
  'GIT_IMPLICIT_WORK_TREE',
  'GIT_PREFIX',
  'GIT_INDEX_FILE',
  'GIT_OBJECT_DIRECTORY',
  'GIT_ALTERNATE_OBJECT_DIRECTORIES',
  'GIT_QUARANTINE_PATH',
  'GIT_GRAFT_FILE',
  'GIT_SHALLOW_FILE',
  'GIT_CONFIG',
]);

/** The environment for a program that starts in `cwd`: `env`, without the variables that point to another folder. */
export function environmentIn(cwd: string, env: Environment): Environment {
  const inherited = isSameFolder(cwd, '.') ? env : withoutLocationVariables(env);
  const { PWD } = env;
  if (PWD === undefined) return inherited;

  // A PWD that is right keeps its spelling, which may go through a symbolic link.
  const isPwdRight = isAbsolute(PWD) && isSameFolder(PWD, cwd);
  return { ...inherited, PWD: isPwdRight ? PWD : resolve(cwd) };
}

export function withoutLocationVariables(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION_VARIABLES.has(name)));
}

function isSameFolder(one: string, other: string): boolean {
  try {
    return realpathSync.native(one) === realpathSync.native(other);
  } catch {
    // A folder that does not exist is the same as no other.
    return false;
  }
}
