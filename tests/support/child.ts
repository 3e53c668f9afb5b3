import { execFileSync, spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { defer } from './scope.js';
import { until } from './until.js';

export const CLI = resolve('dist/cli.js');

/**
 * `npm run jest` has V8 optimise only the hottest WebAssembly. By default, optimising PGlite costs more than all that a
 * test asks of it. Benchmarks run without this flag, and so do their commands.
 */
const WASM_FLAGS = process.execArgv.filter((flag) => flag.startsWith('--wasm-'));

/** A process under test. Whatever is left of it is killed when the test file ends. */
export class Child {
  stdout = '';
  stderr = '';
  readonly process: ChildProcess;
  /** Its exit code, or the name of the signal that ended it. */
  readonly exited: Promise<number | string>;
  private ended = false;

  constructor(program: string, args: readonly (string | number)[], options: SpawnOptions = {}) {
    // The developer's own Wakeline must never be the one that a test talks to. Nor does Node need their certificates,
    // which take longer to read than it takes to start.
    const own = program === process.execPath ? /^(WAKELINE_(?!CACHE)|NODE_EXTRA_CA_CERTS)/ : /^WAKELINE_(?!CACHE)/;
    const inherited = Object.entries(process.env).filter(([name]) => !own.test(name));
    const env = { ...Object.fromEntries(inherited), ...options.env };
    this.process = spawn(program, args.map(String), { ...options, env, stdio: ['ignore', 'pipe', 'pipe'] });
    this.process.stdout?.setEncoding('utf8').on('data', (text: string) => (this.stdout += text));
    this.process.stderr?.setEncoding('utf8').on('data', (text: string) => (this.stderr += text));
    this.process.on('error', (error) => (this.stderr += error.message));
    this.exited = new Promise((done) =>
      this.process.on('close', (code, signal) => {
        this.ended = true;
        done(code ?? signal ?? '');
      }),
    );
    defer(() => this.kill('SIGKILL'));
  }

  /** Waits for the pattern in its output, and returns the first group. */
  async prints(pattern: RegExp, timeoutMs?: number): Promise<string> {
    const find = (): RegExpExecArray | null => pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
    await until(() => find() ?? this.ended, timeoutMs).catch(() => undefined);
    const match = find();
    if (!match) throw new Error(`It never printed ${String(pattern)}:\n${this.stdout}\n${this.stderr}`);
    return match[1] ?? match[0];
  }

  kill(signal: NodeJS.Signals): Promise<number | string> {
    this.process.kill(signal);
    return this.exited;
  }

  async result(): Promise<{ code: number | string; stdout: string; stderr: string }> {
    return { code: await this.exited, stdout: this.stdout, stderr: this.stderr };
  }
}

export function wakeline(args: readonly (string | number)[], env: NodeJS.ProcessEnv = {}, cwd?: string): Child {
  return new Child(process.execPath, [...WASM_FLAGS, CLI, ...args], { env, cwd });
}

/** What the system says of a process. A zombie has ended, whether or not anyone has collected it. */
export function processState(pid: number | string): 'running' | 'paused' | 'gone' {
  try {
    const state =
      process.platform === 'linux'
        ? readFileSync(`/proc/${pid}/stat`, 'utf8').replace(/^.*\) /s, '')
        : execFileSync('ps', ['-o', 'state=', '-p', String(pid)], { encoding: 'utf8' }).trim();
    return state.startsWith('Z') ? 'gone' : state.startsWith('T') ? 'paused' : 'running';
  } catch {
    return 'gone';
  }
}
