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

const WINDOW_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** UTF-8 that can be read at any offset. A record is read more than once, and so is never held in memory whole. */
export class Source {
  readonly size: number;
  private readonly window = Buffer.alloc(WINDOW_BYTES);
  private from = 0;
  private to = 0;
  private counted = { at: 0, line: 1 };

  private constructor(
    readonly name: string,
    private readonly file: number,
  ) {
    this.size = fstatSync(file).size;
  }

  /** A pipe, or a file in UTF-16, is first copied to a temporary file. */
  static async open(path: string): Promise<Source> {
    const name = path === '-' ? 'the standard input' : path;
    try {
      if (path === '-') return new Source(name, await copy(process.stdin));
      if (statSync(path).isFile()) {
        const source = new Source(name, openSync(path, 'r'));
        if (encodingOf(source.bytes(0, 2)) === 'utf-8') return source;
        source.close();
      }
      return new Source(name, await copy(createReadStream(path)));
    } catch (error) {
      throw new WakelineError('validation', `Can't read ${name}: ${whyUnreadable(error)}`);
    }
  }

  /** -1 past the end. */
  byte(at: number): number {
    if (at < this.from || at >= this.to) {
      this.from = at - (at % (WINDOW_BYTES / 2));
      this.to = this.from + readSync(this.file, this.window, 0, WINDOW_BYTES, this.from);
      if (at >= this.to) return -1;
    }
    return this.window[at - this.from] ?? -1;
  }

  bytes(start: number, end: number): Buffer {
    if (start >= this.from && end <= this.to) return this.window.subarray(start - this.from, end - this.from);
    const bytes = Buffer.allocUnsafe(end - start);
    return bytes.subarray(0, readSync(this.file, bytes, 0, bytes.length, start));
  }

  text(start: number, end: number): string {
    const bytes = this.bytes(start, end);
    try {
      return utf8.decode(bytes);
    } catch {
      throw new WakelineError('validation', 'It is not valid UTF-8; save the file as UTF-8 or UTF-16');
    }
  }

  /** Offsets must be asked for in rising order. */
  lineAt(offset: number): number {
    let { at, line } = this.counted;
    for (; at < offset; at += WINDOW_BYTES) {
      const bytes = this.bytes(at, Math.min(offset, at + WINDOW_BYTES));
      for (let found = bytes.indexOf(NEWLINE); found >= 0; found = bytes.indexOf(NEWLINE, found + 1)) line++;
    }
    this.counted = { at: offset, line };
    return line;
  }

  close(): void {
    closeSync(this.file);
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
