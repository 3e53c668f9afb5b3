import { existsSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { ReadBuffer, serializeMessage, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { describeExit, Program } from '@wakeline/process';
import type { ProgramTarget } from './config/target.js';

const STOP_GRACE_MS = 2000;
const MAX_MESSAGE_MIB = 10;

/**
 * Starts an MCP server's program, and talks to it over its standard input and output.
 *
 * This replaces the MCP library's own transport, which would stop only the program and not the children that it has
 * started, as `npx` does, and would stop nothing if the worker is killed.
 */
export class StdioTransport implements Transport {
  onclose: Transport['onclose'];
  onerror: Transport['onerror'];
  onmessage: Transport['onmessage'];
  /** Why the program has ended, or is being stopped for a fault. Undefined until then. */
  exitReason: string | undefined;
  private readonly stdin = new PassThrough();
  private readonly readBuffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_MIB * 1024 * 1024 });
  private program: Promise<Program> | undefined;

  constructor(
    private readonly target: ProgramTarget,
    private readonly inheritedEnv: Record<string, string | undefined>,
  ) {}

  async start(): Promise<void> {
    const { command, cwd, env: ownEnv } = this.target;
    const onStdout = (chunk: Buffer): void => this.receiveChunk(chunk);
    this.program = Program.start(command, { cwd, env: this.inheritedEnv, ownEnv, stdin: this.stdin, onStdout });
    const program = await this.program.catch((error: NodeJS.ErrnoException) => {
      throw explainStartError(error, this.target);
    });

    void program.exited.then((exit) => {
      this.exitReason ??= describeExit(exit);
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
    await program?.stop(STOP_GRACE_MS);
  }

  private receiveChunk(chunk: Buffer): void {
    try {
      this.readBuffer.append(chunk);
    } catch {
      // The oversized message is lost. The program is stopped, or its call would wait for an answer that never comes.
      this.exitReason ??= `it sent a message of more than ${MAX_MESSAGE_MIB} MiB`;
      void this.close();
      return;
    }
    this.deliverCompleteMessages();
  }

  private deliverCompleteMessages(): void {
    for (;;) {
      try {
        const message = this.readBuffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        // Some servers log JSON to their standard output. Such a line is no valid message, but the lines after it still
        // count.
        this.onerror?.(error as Error);
      }
    }
  }
}

function explainStartError(error: NodeJS.ErrnoException, { command, cwd }: ProgramTarget): Error {
  // Node's own message would quote the value, which may be a secret.
  if (error.code === 'ERR_INVALID_ARG_VALUE') return new Error('its command is empty, or a value has a NUL in it');
  if (error.code !== 'ENOENT') return error;

  // Node reports a missing program and a missing folder in the same way.
  return new Error(existsSync(cwd) ? `there is no program ${command[0]}` : `there is no folder ${cwd}`);
}
