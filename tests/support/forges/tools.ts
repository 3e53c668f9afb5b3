import { execFile, execFileSync } from 'node:child_process';
import { promisify } from 'node:util';

/** The path of a program or a schema that the tests of forges need. It is downloaded on first use. */
export async function forgeTool(name: 'gitea' | 'openapi' | 'graphql'): Promise<string> {
  return (await promisify(execFile)('scripts/forge-tools.sh', [name])).stdout.trim();
}

/** Runs git as a person would, but with none of the developer's settings. */
export function git(cwd: string, ...args: string[]): string {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_TERMINAL_PROMPT: '0' };
  const identity = ['-c', 'user.name=Maintainer', '-c', 'user.email=maintainer@example.com'];
  return execFileSync('git', [...identity, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
}
