import { closeSync, createReadStream, fstatSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WakelineError, whyFileUnreadable } from '@wakeline/domain';
import { strictDecoderFor, ImportSource } from '@wakeline/sdk';

const STDIN_PATH = '-';
const UTF16_BYTE_ORDER_MARK_BYTES = 2;

export interface OpenImportSource {
  source: ImportSource;
  close(): void;
}

/**
 * Opens the input of `wakeline import`. The importer needs UTF-8 that it can read at any offset, so a pipe, or a file
 * in UTF-16, is first copied to a temporary file.
 */
export async function openImportSource(path: string): Promise<OpenImportSource> {
  const name = path === STDIN_PATH ? 'the standard input' : path;
  try {
    const seekableFd = await openSeekable(path);
    const fd = await convertToUtf8(seekableFd);
    const readAt = (buffer: Uint8Array, offset: number): number => readSync(fd, buffer, 0, buffer.length, offset);
    return { source: new ImportSource(name, fstatSync(fd).size, readAt), close: () => closeSync(fd) };
  } catch (error) {
    throw new WakelineError('validation', `Can't read ${name}: ${whyFileUnreadable(error)}`);
  }
}

async function openSeekable(path: string): Promise<number> {
  if (path === STDIN_PATH) return copyToTemporaryFile(process.stdin);
  const fd = openSync(path, 'r');
  return fstatSync(fd).isFile() ? fd : copyToTemporaryFile(createReadStream(path, { fd }));
}

/** Returns the same descriptor if the file is already in UTF-8, and otherwise the descriptor of a converted copy. */
async function convertToUtf8(fd: number): Promise<number> {
  const firstBytes = new Uint8Array(UTF16_BYTE_ORDER_MARK_BYTES);
  readSync(fd, firstBytes, 0, firstBytes.length, 0);
  const decoder = strictDecoderFor(firstBytes);
  if (decoder.encoding === 'utf-8') return fd;

  // Node ignores the path when it is given a descriptor.
  const chunks = createReadStream('', { fd, start: 0 });
  return copyToTemporaryFile(chunks.map((bytes: Buffer) => decoder.decode(bytes, { stream: true })));
}

async function copyToTemporaryFile(chunks: AsyncIterable<Buffer | string>): Promise<number> {
  const path = join(tmpdir(), `wakeline-import-${crypto.randomUUID()}`);
  const fd = openSync(path, 'wx+', 0o600);
  // An open file that has no name is removed by the system however the process ends.
  unlinkSync(path);
  for await (const chunk of chunks) writeFileSync(fd, chunk);
  return fd;
}
