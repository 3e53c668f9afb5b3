import { homedir } from 'node:os';
import { basename, sep } from 'node:path';
import type { ToolsFile } from '@wakeline/domain';
import { readKeyFile } from '@wakeline/worker';

/** `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `${input:id}` and `${/}`. Any other text stays as it is. */
const REFERENCE = /\$\{(?:input:([^${}]+)|(?:env:)?([A-Za-z_]\w*|\/)(?::-([^{}]*))?)\}/g;

/** What the references in a tools file are filled in from. */
export interface VariableSources {
  projectDir: string;
  inputs: ToolsFile['inputs'];
  env: Record<string, string | undefined>;
  secretsDir: string | undefined;
}

/** Fills in the references of one server, and keeps track of the worker's variables that they used. */
export class Variables {
  readonly used = new Map<string, string>();
  readonly missing = new Set<string>();
  /** The variables that are secrets whatever they hold: key files, and those that stand for VS Code's inputs. */
  readonly secretNames = new Set<string>();

  constructor(private readonly sources: VariableSources) {}

  /** A reference that the worker can't fill in stays in the text if the program gets a variable of that name. */
  expand(text: string, programEnv: object = {}): string {
    const fill = (written: string, input: string | undefined, name: string, fallback: string | undefined): string => {
      if (input) return this.input(input);
      const value = this.predefined(name) ?? this.find(name);
      if (value === undefined && Object.hasOwn(programEnv, name)) return written;
      if (fallback !== undefined) return value || fallback;
      if (value === undefined) this.missing.add(name);
      return value ?? '';
    };
    return text.replace(/^~(?=\/|$)/, '${userHome}').replace(REFERENCE, fill);
  }

  /** The value of a secret that the file names. */
  secret(name: string): string {
    const value = this.find(name);
    if (!value?.trim()) this.missing.add(name);
    return value ?? '';
  }

  /** VS Code asks a person for an input. A worker has nobody to ask, so `api-key` is the variable `API_KEY`. */
  private input(id: string): string {
    const name = id.replace(/\W/g, '_').toUpperCase();
    this.secretNames.add(name);
    const value = this.find(name) ?? this.sources.inputs?.find((input) => input.id === id)?.default;
    if (value === undefined) this.missing.add(`${name} (for the input ${id})`);
    return value ?? '';
  }

  private find(name: string): string | undefined {
    const { env, secretsDir } = this.sources;
    const inKeyFile = readKeyFile(secretsDir, name);
    if (inKeyFile) this.secretNames.add(name);
    const value = inKeyFile ?? (Object.hasOwn(env, name) ? env[name] : undefined);
    if (value !== undefined) this.used.set(name, value);
    return value;
  }

  private predefined(name: string): string | undefined {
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
