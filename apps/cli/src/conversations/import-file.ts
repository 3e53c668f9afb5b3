import {
  closeSync,
  createReadStream,
  fstatSync,
  openSync,
  readSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { encodingOf, WakelineError, whyUnreadable } from '@wakeline/domain';
import { Source } from '@wakeline/sdk';

export interface OpenFile {
  source: Source;
  close(): void;
}

/** A pipe, or a file in UTF-16, is first copied to a temporary file. */
export async function openFile(path: string): Promise<OpenFile> {
  const name = path === '-' ? 'the standard input' : path;
  const of = (file: number): OpenFile => ({
    source: new Source(name, fstatSync(file).size, (into, at) => readSync(file, into, 0, into.length, at)),
    close: () => closeSync(file),
  });
  try {
    if (path === '-') return of(await copy(process.stdin));
    if (statSync(path).isFile()) {
      const file = of(openSync(path, 'r'));
      if (encodingOf(file.source.bytes(0, 2)) === 'utf-8') return file;
      file.close();
    }
    return of(await copy(createReadStream(path)));
  } catch (error) {
    throw new WakelineError('validation', `Can't read ${name}: ${whyUnreadable(error)}`);
  }
}

async function copy(input: AsyncIterable<Buffer>): Promise<number> {
  const path = join(tmpdir(), `wakeline-import-${crypto.randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  // With no name, it is gone however the process ends.
  unlinkSync(path);
  let head = Buffer.alloc(0);
  let convert: ((bytes: Buffer) => Buffer | string) | undefined;
  for await (const chunk of input) {
    const bytes = convert ? chunk : (head = Buffer.concat([head, chunk]));
    if (!convert && bytes.length < 2) continue;
    convert ??= converter(encodingOf(bytes));
    writeFileSync(file, convert(bytes));
  }
  if (!convert) writeFileSync(file, head);
  return file;
}

function converter(encoding: string): (bytes: Buffer) => Buffer | string {
  const decoder = new TextDecoder(encoding);
  return (bytes) => (encoding === 'utf-8' ? bytes : decoder.decode(bytes, { stream: true }));
}
