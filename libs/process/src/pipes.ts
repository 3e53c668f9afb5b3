import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, openSync } from 'node:fs';
import { text } from 'node:stream/consumers';

/** The file descriptors of a pipe's two ends. */
export interface Pipe {
  read: number;
  write: number;
}

/** Starting the shell is most of the cost, so each shell creates enough pipes for several programs. */
const PIPES_PER_SHELL = 12;

/**
 * Each `hold` is a stage of one pipeline. It prints its process id, and keeps the pipe that feeds it open as
 * descriptor 5 until the shell's input ends.
 *
 * A stage's own stdin and stdout are the pipeline's pipes, so the script first saves the shell's input as descriptor 3
 * and the shell's output as descriptor 4. Every process closes 4 when it has no more to print, so the output ends once
 * all the ids are in it. A stage reads its id from /proc/self/stat, because `$$` is the id of the parent shell.
 */
const PIPELINE_SCRIPT = `exec 3<&0 4>&1 >&-
hold() { exec 5<&0; read -r pid rest </proc/self/stat; echo "$pid" >&4; exec 4>&-; read -r rest <&3; }
:${' | hold'.repeat(PIPES_PER_SHELL)} &
exec 4>&-; wait`;

const sparePipes: Pipe[] = [];
let refilling: Promise<void> | undefined;

/**
 * Returns a new anonymous pipe, on Linux. The caller closes both ends.
 *
 * What Node calls a pipe is a socket, and Linux refuses to open a socket by a name such as /dev/stdout. Node has no
 * call that creates a real pipe, so a shell creates the pipe, and this process opens it through /proc. A named pipe
 * would not do: it needs a folder to write in, and opening it as /dev/stdin blocks once its writer has finished.
 */
export async function takePipe(): Promise<Pipe> {
  for (;;) {
    const pipe = sparePipes.pop();
    if (pipe) return pipe;
    refilling ??= createSparePipes().finally(() => {
      refilling = undefined;
    });
    await refilling;
  }
}

/** Starts the shell's pipeline, opens the pipe of each stage, and then lets the shell end. */
async function createSparePipes(): Promise<void> {
  // `detached` puts the shell in its own process group, where a Ctrl-C on the terminal does not reach it.
  const shell = spawn('/bin/sh', ['-c', PIPELINE_SCRIPT], { cwd: '/', env: {}, detached: true });
  try {
    await once(shell, 'spawn');
    const closed = once(shell, 'close');
    try {
      const stagePids = (await text(shell.stdout)).match(/\d+/g);
      if (!stagePids) throw new Error('the shell that makes them ended early');
      for (const pid of stagePids) sparePipes.push(openPipe(`/proc/${pid}/fd/5`));
    } finally {
      shell.stdin.destroy();
      await closed;
    }
  } catch (cause) {
    // The error is wrapped, since a caller would take its code, such as ENOENT, to be about the program that needs the
    // pipes. The "it" of the message is that program, which the caller names.
    throw new Error(`no pipes could be made for it: ${(cause as Error).message}`, { cause });
  }
}

function openPipe(path: string): Pipe {
  return { read: openSync(path, constants.O_RDONLY), write: openSync(path, constants.O_WRONLY) };
}
