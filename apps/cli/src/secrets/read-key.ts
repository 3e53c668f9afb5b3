import { createInterface } from 'node:readline';
import { WakelineError } from '@wakeline/domain';
import { decodeKey, whyKeyIsInvalid, MAX_KEY_BYTES } from '@wakeline/worker';

/** Reads and validates the API key for `wakeline secret set`: at a hidden prompt on a terminal, or else from stdin. */
export async function readKey(name: string): Promise<string> {
  const key = process.stdin.isTTY ? await promptWithoutEcho(`${name} (it won't be shown): `) : await readPipedKey();
  if (!key) throw new WakelineError('validation', `No key came on standard input, so ${name} was not saved`);

  const problem = whyKeyIsInvalid(key);
  if (problem) {
    throw new WakelineError('validation', `${name} was not saved: the input ${problem}. Give the key alone.`);
  }
  return key;
}

async function readPipedKey(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk as Buffer]);
    if (bytes.length > MAX_KEY_BYTES) {
      throw new WakelineError('too_large', 'A key is at most 16 KiB; nothing was saved');
    }
  }
  return decodeKey(bytes);
}

async function promptWithoutEcho(prompt: string): Promise<string> {
  // An interface with no output echoes nothing. It is created before the prompt is shown, so that echo is already off
  // when a quick paste arrives.
  const terminal = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  process.stderr.write(prompt);
  try {
    return await new Promise<string>((resolve) => {
      terminal.once('line', (line) => resolve(line.trim()));
      terminal.once('close', () => resolve(''));
    });
  } finally {
    terminal.close();
    process.stderr.write('\n');
  }
}
