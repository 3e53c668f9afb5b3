import { closeSync, createReadStream, fstatSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WakelineError, whyUnreadable } from '@wakeline/domain';
import { decoderFor, Source } from '@wakeline/sdk';

export interface OpenFile {
  source: Source;
  close(): void;
}

/** An import reads UTF-8 at any offset. So a pipe, or a file in UTF-16, is first copied to a temporary file. */
export async function openFile(path: string): Promise<OpenFile> {
  const name = path === '-' ? 'the standard input' : path;
  try {
    const file = await inUtf8(await seekable(path));
    const source = new Source(name, fstatSync(file).size, (into, at) => readSync(file, into, 0, into.length, at));
    return { source, close: () => closeSync(file) };
  } catch (error) {
    throw new WakelineError('validation', `Can't read ${name}: ${whyUnreadable(error)}`);
  }
}

async function seekable(path: string): Promise<number> {
  if (path === '-') return temporaryCopy(process.stdin);
  const fd = openSync(path, 'r');
  return fstatSync(fd).isFile() ? fd : temporaryCopy(createReadStream(path, { fd }));
}

async function inUtf8(fd: number): Promise<number> {
  const beginning = new Uint8Array(2);
  readSync(fd, beginning, 0, beginning.length, 0);
  const decoder = decoderFor(beginning);
  if (decoder.encoding === 'utf-8') return fd;
  const chunks = createReadStream('', { fd, start: 0 });
  return temporaryCopy(chunks.map((bytes: Buffer) => decoder.decode(bytes, { stream: true })));
}

async function temporaryCopy(chunks: AsyncIterable<Buffer | string>): Promise<number> {
  const path = join(tmpdir(), `wakeline-import-${crypto.randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  // With no name, it is gone however the process ends.
  unlinkSync(path);
  for await (const chunk of chunks) writeFileSync(file, chunk);
  return file;
}
