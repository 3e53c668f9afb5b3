import { execFileSync, spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { defer } from './scope.js';
import { until } from './until.js';

/** The built CLI. */
export const CLI = resolve('dist/cli.js');

/**
 * `npm run jest` has V8 optimise only the hottest WebAssembly, and the CLI inherits that flag here. By default,
 * optimising PGlite costs more than all of a test's queries. Benchmarks run without the flag, and so do their commands.
 */
const WASM_FLAGS = process.execArgv.filter((flag) => flag.startsWith('--wasm-'));

/** A test must never reach the developer's own Wakeline, so a child inherits no setting but the cache folder. */
const WAKELINE_SETTINGS = /^WAKELINE_(?!CACHE)/;

function inheritedEnv(program: string): NodeJS.ProcessEnv {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !WAKELINE_SETTINGS.test(name)));
  // Node takes longer to read the developer's certificates than to start, and no test needs them.
  if (program === process.execPath) delete env.NODE_EXTRA_CA_CERTS;
  return env;
}

/** A child process whose output is collected. If it still runs when the test file ends, it is killed. */
export class Child {
  stdout = '';
  stderr = '';
  readonly process: ChildProcess;
  /** Resolves to the exit code, or to the name of the signal that ended the process. */
  readonly exited: Promise<number | string>;
  private hasEnded = false;

  constructor(program: string, args: readonly (string | number)[], options: SpawnOptions = {}) {
    const env = { ...inheritedEnv(program), ...options.env };
    this.process = spawn(program, args.map(String), { ...options, env, stdio: ['ignore', 'pipe', 'pipe'] });
    this.process.stdout?.setEncoding('utf8').on('data', (text: string) => {
      this.stdout += text;
    });
    this.process.stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.stderr += text;
    });
    this.process.on('error', (error) => {
      this.stderr += error.message;
    });
    this.exited = new Promise((done) =>
      this.process.on('close', (code, signal) => {
        this.hasEnded = true;
        done(code ?? signal ?? '');
      }),
    );
    defer(() => this.kill('SIGKILL'));
  }

  /** Waits for the pattern in stdout or stderr. Returns the pattern's first group, or else the whole match. */
  async prints(pattern: RegExp, timeoutMs?: number): Promise<string> {
    const find = (): RegExpExecArray | null => pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
    await until(() => find() ?? this.hasEnded, timeoutMs).catch(() => undefined);
    const match = find();
    if (!match) throw new Error(`It never printed ${String(pattern)}:\n${this.stdout}\n${this.stderr}`);
    return match[1] ?? match[0];
  }

  kill(signal: NodeJS.Signals): Promise<number | string> {
    this.process.kill(signal);
    return this.exited;
  }

  /** Waits for the process to end. */
  async result(): Promise<{ code: number | string; stdout: string; stderr: string }> {
    return { code: await this.exited, stdout: this.stdout, stderr: this.stderr };
  }
}

/** Starts the built CLI. */
export function wakeline(args: readonly (string | number)[], env: NodeJS.ProcessEnv = {}, cwd?: string): Child {
  return new Child(process.execPath, [...WASM_FLAGS, CLI, ...args], { env, cwd });
}

/** The operating system's state of a process. A zombie counts as gone, though its parent has not collected it. */
export function processState(pid: number | string): 'running' | 'paused' | 'gone' {
  try {
    const state =
      process.platform === 'linux'
        ? readFileSync(`/proc/${pid}/stat`, 'utf8').replace(/^.*\) /s, '')
        : execFileSync('ps', ['-o', 'state=', '-p', String(pid)], { encoding: 'utf8' }).trim();
    if (state.startsWith('Z')) return 'gone';
    return state.startsWith('T') ? 'paused' : 'running';
  } catch {
    return 'gone';
  }
}
