// Other makers' SDKs, frameworks and coding agents, and the environment that they run in.
import { execFileSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ADMIN_TOKEN, Child, CLI, tempDir } from '../../support/index.js';

const tools = execFileSync('scripts/client-tools.sh', { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
export const [PYTHON = '', NODE_MODULES = ''] = tools.trim().split('\n');

/** A copy of the folder `programs`, in which Node finds the SDKs. */
export const PROGRAMS = tempDir();
cpSync('tests/e2e/clients/programs', PROGRAMS, { recursive: true });
symlinkSync(NODE_MODULES, join(PROGRAMS, 'node_modules'));

const NO_TELEMETRY = { DO_NOT_TRACK: '1', LANGSMITH_TRACING: 'false', OPENAI_AGENTS_DISABLE_TRACING: '1' };

/** Starts a command with an empty home, and with no variable of the developer's but `PATH`. */
export function startBare(command: string[], env: Record<string, string> = {}): Child {
  const variables = { PATH: process.env.PATH, HOME: tempDir(), ...NO_TELEMETRY, ...env };
  return new Child('env', ['-i', ...Object.entries(variables).map((pair) => pair.join('=')), ...command]);
}

/** Runs a program to its end under `wakeline exec --proxy`. */
export function execBehindProxy(url: string, agent: string, program: string[]): ReturnType<Child['result']> {
  const command = [process.execPath, CLI, 'exec', '--proxy', '--id', agent, '--', ...program];
  return startBare(command, { WAKELINE_URL: url, WAKELINE_TOKEN: ADMIN_TOKEN }).result();
}
