import { existsSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { ReadBuffer, serializeMessage, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { describeExit, Program } from '@wakeline/process';
import type { ProgramTarget } from './target.js';

const GRACE_MS = 2000;
const MAX_MESSAGE_MIB = 10;

/**
 * Talks to a server's program. The library's own transport would end only the program and not what it has started, as
 * `npx` does, and would end nothing if this process is killed.
 */
export class StdioTransport implements Transport {
  onclose: Transport['onclose'];
  onerror: Transport['onerror'];
  onmessage: Transport['onmessage'];
  /** Why the program has ended, once it has. */
  ending: string | undefined;
  private readonly stdin = new PassThrough();
  private readonly buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_MIB * 1024 * 1024 });
  private program: Promise<Program> | undefined;

  constructor(
    private readonly target: ProgramTarget,
    private readonly inheritedEnv: Record<string, string | undefined>,
  ) {}

  async start(): Promise<void> {
    const { command, cwd, env: ownEnv } = this.target;
    const onStdout = (chunk: Buffer): void => this.read(chunk);
    this.program = Program.start(command, { cwd, env: this.inheritedEnv, ownEnv, stdin: this.stdin, onStdout });
    const program = await this.program.catch((error: NodeJS.ErrnoException) => {
      // Node's own message would quote the value, which may be a secret.
      if (error.code === 'ERR_INVALID_ARG_VALUE') throw new Error('its command is empty, or a value has a NUL in it');
      if (error.code !== 'ENOENT') throw error;
      throw new Error(existsSync(cwd) ? `there is no program ${command[0]}` : `there is no folder ${cwd}`);
    });
    void program.exited.then((exit) => {
      this.ending ??= describeExit(exit);
      this.onclose?.();
    });
  }

  send(message: JSONRPCMessage): Promise<void> {
    if (this.stdin.writable) this.stdin.write(serializeMessage(message));
    return Promise.resolve();
  }

  async close(): Promise<void> {
    this.stdin.end();
    const program = await this.program?.catch(() => undefined);
    await program?.stop(GRACE_MS);
  }

  private read(chunk: Buffer): void {
    try {
      this.buffer.append(chunk);
    } catch {
      // The message is lost, so its call would wait for nothing.
      this.ending ??= `it sent a message of more than ${MAX_MESSAGE_MIB} MiB`;
      void this.close();
      return;
    }
    for (;;) {
      try {
        const message = this.buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        // Some servers log JSON to their output. The lines after it still count.
        this.onerror?.(error as Error);
      }
    }
  }
}
