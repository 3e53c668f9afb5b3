import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { whyFileUnreadable, type McpServer } from '@wakeline/domain';
import { decodeText } from '@wakeline/sdk';
import type { VariableExpander } from './variable-expander.js';

/** A word of a command line. Spaces within quotes are part of the word. */
const COMMAND_LINE_WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;
const QUOTED_TEXT = /"([^"]*)"|'([^']*)'/g;

/** How to reach an MCP server, with every `${…}` reference of the tools file filled in. */
export type ServerTarget = ProgramTarget | HttpTarget;

export interface ProgramTarget {
  command: string[];
  cwd: string;
  /** The variables that the tools file gives the program. A variable whose value is undefined is unset. */
  env: Record<string, string | undefined>;
}

export interface HttpTarget {
  url: string;
  headers: Record<string, string>;
  /** Whether the tools file says that the server has only the HTTP+SSE transport of 2024-11-05. */
  isSse: boolean;
}

/**
 * Turns a server's entry in the tools file into the program to start or the URL to call. It does not throw for a
 * variable or file that the worker lacks, so the caller must check `variables.missing` afterwards.
 */
export function resolveTarget(server: McpServer, variables: VariableExpander, projectDir: string): ServerTarget {
  return server.command ? resolveProgramTarget(server, variables, projectDir) : resolveHttpTarget(server, variables);
}

function resolveHttpTarget(server: McpServer, variables: VariableExpander): HttpTarget {
  const { type, serverUrl = '', url = serverUrl, headers = {}, tokenSecret } = server;
  const headerEntries = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), variables.expand(value)]);
  if (tokenSecret) headerEntries.push(['authorization', `Bearer ${variables.readSecret(tokenSecret).trim()}`]);

  return {
    url: variables.expand(url).trim(),
    headers: Object.fromEntries(headerEntries) as HttpTarget['headers'],
    isSse: type?.toLowerCase() === 'sse',
  };
}

function resolveProgramTarget(server: McpServer, variables: VariableExpander, projectDir: string): ProgramTarget {
  const { command = [], args = [], envFile, secrets = [] } = server;
  const resolvePath = (path: string): string => resolve(projectDir, variables.expand(path));
  const cwd = resolvePath(server.cwd ?? '.');

  // A command that is a list is taken as written, with its args and env, so that it can hold a shell script.
  const isList = Array.isArray(command);
  const env: ProgramTarget['env'] = envFile ? readEnvFile(resolvePath(envFile), variables) : {};
  for (const name of secrets) env[name] = variables.readSecret(name);
  for (const [name, value] of Object.entries(server.env ?? {})) {
    if (value === null) env[name] = undefined;
    else env[name] = isList ? value : variables.expand(value);
  }
  if (isList) return { command: [...command, ...args], cwd, env };

  // Cursor lets `command` hold the arguments too. But with `args`, or if such a file exists, it is a path that may have
  // spaces.
  const commandText = command.trim();
  const isPathOnly = args.length > 0 || existsSync(resolve(cwd, variables.expand(commandText, env)));
  const words = isPathOnly ? [commandText, ...args] : splitCommandLine(commandText);
  return { command: words.map((word) => variables.expand(word, env)), cwd, env };
}

function splitCommandLine(line: string): string[] {
  const words = line.match(COMMAND_LINE_WORD) ?? [];
  return words.map((word) => word.replace(QUOTED_TEXT, '$1$2'));
}

function readEnvFile(path: string, variables: VariableExpander): ProgramTarget['env'] {
  try {
    return { ...parseEnv(decodeText(readFileSync(path))) };
  } catch (error) {
    variables.missing.add(`the envFile ${path} (${whyFileUnreadable(error)})`);
    return {};
  }
}
