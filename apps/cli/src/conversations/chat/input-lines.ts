// The two sources of input for `wakeline chat`: a person at a terminal, and a pipe.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

/** Lines that arrive within this time of each other were pasted, since nobody types that fast. */
const PASTE_GAP_MS = 15;
const BYTE_ORDER_MARK = /^\ufeff/;

/** Prompts a person, and yields each thing that they enter. Lines that are pasted together are one message. */
export async function* readTypedLines(onInterrupt: () => void, signal: AbortSignal): AsyncGenerator<string> {
  const output = process.stdout.isTTY ? process.stdout : process.stderr;
  const terminal = createInterface({ input: process.stdin, output, prompt: 'you> ', signal });
  const pendingLines: string[] = [];
  let isClosed = false;
  let wake = (): void => undefined;

  function waitForLineOrClose(): Promise<void> {
    return new Promise((resolve) => {
      wake = resolve;
    });
  }

  terminal.on('line', (line) => {
    pendingLines.push(line);
    wake();
  });
  terminal.on('close', () => {
    isClosed = true;
    wake();
  });
  terminal.on('SIGINT', onInterrupt);

  try {
    while (!signal.aborted) {
      if (pendingLines.length === 0 && !isClosed) {
        terminal.prompt(true);
        await waitForLineOrClose();
      }
      if (pendingLines.length === 0) {
        output.write('\n');
        return;
      }

      await waitForPasteToEnd(pendingLines);
      // A paste may end without a newline. Its last line is then still being edited, and all of it is sent on Enter.
      if (terminal.line && !isClosed) {
        await waitForLineOrClose();
        continue;
      }

      const isSlashCommand = pendingLines[0]?.startsWith('/');
      const lines = pendingLines.splice(0, isSlashCommand ? 1 : pendingLines.length);
      yield lines.join('\n');
    }
  } finally {
    terminal.close();
  }
}

export async function* readPipedLines(signal: AbortSignal): AsyncGenerator<string> {
  if (signal.aborted) return;
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity, signal })) {
    if (signal.aborted) return;
    yield line.replace(BYTE_ORDER_MARK, '');
  }
}

/** Resolves once the terminal has stopped adding to `pendingLines`. */
async function waitForPasteToEnd(pendingLines: readonly string[]): Promise<void> {
  let seenCount = 0;
  while (seenCount < pendingLines.length) {
    seenCount = pendingLines.length;
    await sleep(PASTE_GAP_MS);
  }
}
