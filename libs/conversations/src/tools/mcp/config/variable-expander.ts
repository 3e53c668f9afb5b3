import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import type { ToolsFile } from '@wakeline/domain';
import { readKeyFile } from '@wakeline/worker';

/**
 * Matches `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `${input:id}` and `${/}`. The groups are the input's id, the
 * variable's name and the default.
 */
const REFERENCE = /\$\{(?:input:([^${}]+)|(?:env:)?([A-Za-z_]\w*|\/)(?::-([^{}]*))?)\}/g;
const LEADING_TILDE = /^~(?=\/|$)/;

/** What the references in a tools file are filled in from. */
export interface VariableSources {
  projectDir: string;
  /** The values that VS Code would ask a person for, as the tools file declares them. */
  inputs: ToolsFile['inputs'];
  env: Record<string, string | undefined>;
  secretsDir: string | undefined;
}

/**
 * Fills in the `${…}` references in one MCP server's configuration, from the worker's key files and environment. It
 * records which variables were used and which are missing, so each expansion of a server needs a new instance.
 */
export class VariableExpander {
  /** The values of the worker's variables and key files that were used, by name. */
  readonly used = new Map<string, string>();
  /** What the worker lacks, worded for an error message. A missing value is expanded to ''. */
  readonly missing = new Set<string>();
  /** The variables that are secrets whatever they hold: key files, and variables that stand for VS Code's inputs. */
  readonly secretNames = new Set<string>();

  constructor(private readonly sources: VariableSources) {}

  /**
   * `programEnv` has the variables that the server's program will get. If the worker lacks a variable that is there,
   * the reference stays in the text, for the program to fill in.
   */
  expand(text: string, programEnv: object = {}): string {
    const fillIn = (reference: string, inputId: string | undefined, name: string, fallback?: string): string => {
      if (inputId) return this.readInput(inputId);

      const value = this.predefinedValueOf(name) ?? this.readVariable(name);
      if (value === undefined && Object.hasOwn(programEnv, name)) return reference;
      if (fallback !== undefined) return value || fallback;
      if (value === undefined) this.missing.add(name);
      return value ?? '';
    };
    return text.replace(LEADING_TILDE, '${userHome}').replace(REFERENCE, fillIn);
  }

  /** Reads a secret that the tools file names. A blank value counts as missing. */
  readSecret(name: string): string {
    const value = this.readVariable(name);
    if (!value?.trim()) this.missing.add(name);
    return value ?? '';
  }

  /**
   * VS Code asks a person for an input. A worker has nobody to ask, so the input `api-key` is the variable `API_KEY`.
   */
  private readInput(id: string): string {
    const name = id.replace(/\W/g, '_').toUpperCase();
    this.secretNames.add(name);

    const value = this.readVariable(name) ?? this.sources.inputs?.find((input) => input.id === id)?.default;
    if (value === undefined) this.missing.add(`${name} (for the input ${id})`);
    return value ?? '';
  }

  /** A key file wins over an environment variable of the same name. */
  private readVariable(name: string): string | undefined {
    const { env, secretsDir } = this.sources;
    const valueInKeyFile = readKeyFile(secretsDir, name);
    if (valueInKeyFile) this.secretNames.add(name);

    const value = valueInKeyFile ?? (Object.hasOwn(env, name) ? env[name] : undefined);
    if (value !== undefined) this.used.set(name, value);
    return value;
  }

  /** The names that VS Code, Cursor and Claude Code define for their files. */
  private predefinedValueOf(name: string): string | undefined {
    const { projectDir, env } = this.sources;
    switch (name) {
      case 'workspaceFolder':
      case 'CLAUDE_PROJECT_DIR':
        return projectDir;
      case 'workspaceFolderBasename':
        return basename(projectDir);
      case 'userHome':
        return env.HOME ?? homedir();
      case 'pathSeparator':
      case '/':
        return sep;
      default:
        return undefined;
    }
  }
}
