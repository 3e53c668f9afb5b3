import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { whyUnreadable, type McpServer } from '@wakeline/domain';
import { decodeText } from '@wakeline/sdk';
import type { Variables } from './variables.js';

export interface ProgramTarget {
  command: string[];
  cwd: string;
  /** The variables that the file gives the program. One with no value is unset. */
  env: Record<string, string | undefined>;
}

export interface HttpTarget {
  url: string;
  headers: Record<string, string>;
  /** Whether the file says that the server has only the HTTP+SSE transport of 2024-11-05. */
  isSse: boolean;
}

/** How to reach a server, with every reference of the tools file filled in. */
export type Target = ProgramTarget | HttpTarget;

/** What the worker lacks for the target is in `variables.missing` afterwards. */
export function targetOf(server: McpServer, variables: Variables, projectDir: string): Target {
  return server.command ? programOf(server, variables, projectDir) : httpOf(server, variables);
}

function httpOf(
  { type, serverUrl = '', url = serverUrl, headers, tokenSecret }: McpServer,
  variables: Variables,
): Target {
  const filled = Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), variables.expand(value)]);
  if (tokenSecret) filled.push(['authorization', `Bearer ${variables.secret(tokenSecret).trim()}`]);
  return {
    url: variables.expand(url).trim(),
    headers: Object.fromEntries(filled) as HttpTarget['headers'],
    isSse: type?.toLowerCase() === 'sse',
  };
}

function programOf(server: McpServer, variables: Variables, projectDir: string): Target {
  const { args = [], cwd = '.', envFile, secrets = [] } = server;
  const command = typeof server.command === 'string' ? server.command.trim() : (server.command ?? []);
  const pathOf = (text: string): string => resolve(projectDir, variables.expand(text));
  const folder = pathOf(cwd);
  // A command that is a list is taken as written, with its env, so that it can hold a shell script.
  const expand = (text: string, programEnv?: object): string =>
    Array.isArray(command) ? text : variables.expand(text, programEnv);

  const env: ProgramTarget['env'] = envFile ? readEnvFile(pathOf(envFile), variables) : {};
  for (const name of secrets) env[name] = variables.secret(name);
  for (const [name, value] of Object.entries(server.env ?? {})) env[name] = value === null ? undefined : expand(value);

  const isProgram = (text: string): boolean => args.length > 0 || existsSync(resolve(folder, expand(text, env)));
  const start = Array.isArray(command) || isProgram(command) ? [command].flat() : wordsOf(command);
  return { command: [...start, ...args].map((word) => expand(word, env)), cwd: folder, env };
}

/** Cursor lets `command` hold the arguments too. */
function wordsOf(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

function readEnvFile(path: string, variables: Variables): ProgramTarget['env'] {
  try {
    return { ...parseEnv(decodeText(readFileSync(path))) };
  } catch (error) {
    variables.missing.add(`the envFile ${path} (${whyUnreadable(error)})`);
    return {};
  }
}
