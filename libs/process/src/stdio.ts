import type { ChildProcess } from 'node:child_process';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { takePipe, type Pipe } from './pipes.js';

export type StreamMode = 'pipe' | 'inherit' | 'ignore';

/** This process's ends of a program's standard streams. A stream that is not piped has none. */
export interface ProgramStreams {
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
}

/** Calls `spawn` with standard streams that the program can also open as /dev/stdin, /dev/stdout and /dev/stderr. */
export async function spawnWithPipes(
  modes: readonly [stdin: StreamMode, stdout: StreamMode, stderr: StreamMode],
  spawn: (stdio: (StreamMode | number)[]) => Promise<ChildProcess>,
): Promise<{ child: ChildProcess; streams: ProgramStreams }> {
  // Only Linux needs real pipes for that. Other systems can also open the sockets that Node uses as pipes.
  if (process.platform !== 'linux') {
    const child = await spawn([...modes]);
    return { child, streams: child };
  }

  const pipes: (Pipe | undefined)[] = [];
  try {
    for (const mode of modes) pipes.push(mode === 'pipe' ? await takePipe() : undefined);
    const [stdin, stdout, stderr] = pipes;
    const child = await spawn([stdin?.read ?? modes[0], stdout?.write ?? modes[1], stderr?.write ?? modes[2]]);
    const streams = {
      stdin: stdin ? keepWriteEnd(stdin) : null,
      stdout: stdout ? keepReadEnd(stdout) : null,
      stderr: stderr ? keepReadEnd(stderr) : null,
    };
    return { child, streams };
  } catch (error) {
    for (const pipe of pipes) {
      if (!pipe) continue;
      closeSync(pipe.read);
      closeSync(pipe.write);
    }
    throw error;
  }
}

/** Closes this process's copy of the end that the program reads, and returns the other end as a stream. */
function keepWriteEnd({ read, write }: Pipe): Writable {
  closeSync(read);
  return new Socket({ fd: write, readable: false, writable: true });
}

/** Closes this process's copy of the end that the program writes, and returns the other end as a stream. */
function keepReadEnd({ read, write }: Pipe): Readable {
  closeSync(write);
  return new Socket({ fd: read, readable: true, writable: false });
}
