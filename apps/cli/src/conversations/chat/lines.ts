import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

/** No one types two lines this close together. */
const PASTE_MS = 15;

/** What a person enters. Lines that are pasted together are one message. */
export async function* typedLines(interrupt: () => void, signal: AbortSignal): AsyncGenerator<string> {
  const output = process.stdout.isTTY ? process.stdout : process.stderr;
  const terminal = createInterface({ input: process.stdin, output, prompt: 'you> ', signal });
  const lines: string[] = [];
  let closed = false;
  let wake = (): void => undefined;
  terminal.on('line', (line) => (lines.push(line), wake()));
  terminal.on('close', () => ((closed = true), wake()));
  terminal.on('SIGINT', interrupt);
  try {
    while (!signal.aborted) {
      if (lines.length === 0 && !closed) {
        terminal.prompt(true);
        await new Promise<void>((resolve) => (wake = resolve));
      }
      if (lines.length === 0) return void output.write('\n');
      for (let count = 0; count < lines.length; await sleep(PASTE_MS)) count = lines.length;
      // A paste may end with no newline. It is then still being entered, and goes whole at the next Enter.
      if (terminal.line && !closed) {
        await new Promise<void>((resolve) => (wake = resolve));
        continue;
      }
      yield lines.splice(0, lines[0]?.startsWith('/') ? 1 : lines.length).join('\n');
    }
  } finally {
    terminal.close();
  }
}

export async function* pipedLines(signal: AbortSignal): AsyncGenerator<string> {
  if (signal.aborted) return;
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity, signal })) {
    if (signal.aborted) return;
    yield line.replace(/^\ufeff/, '');
  }
}
