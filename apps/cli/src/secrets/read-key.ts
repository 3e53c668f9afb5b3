import { createInterface } from 'node:readline';
import { WakelineError } from '@wakeline/domain';
import { decodeKey, flawOfKey, MAX_KEY_BYTES } from '@wakeline/worker';

export async function readKey(name: string): Promise<string> {
  const key = process.stdin.isTTY ? await ask(`${name} (it won't be shown): `) : await readPiped();
  if (!key) throw new WakelineError('validation', `No key came on standard input, so ${name} was not saved`);
  const flaw = flawOfKey(key);
  if (flaw) throw new WakelineError('validation', `${name} was not saved: the input ${flaw}. Give the key alone.`);
  return key;
}

async function readPiped(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk as Buffer]);
    if (bytes.length > MAX_KEY_BYTES)
      throw new WakelineError('too_large', 'A key is at most 16 KiB; nothing was saved');
  }
  return decodeKey(bytes);
}

function ask(question: string): Promise<string> {
  // With no output nothing is echoed. The question comes second, so that a quick paste finds the echo already off.
  const terminal = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  process.stderr.write(question);
  return new Promise<string>((resolve) => {
    terminal.once('line', (line) => resolve(line.trim())).once('close', () => resolve(''));
  }).finally(() => {
    terminal.close();
    process.stderr.write('\n');
  });
}
