import { encodingOf, WakelineError } from '@wakeline/domain';

const WINDOW_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
const lenient = new TextDecoder('utf-8', { ignoreBOM: true });

export function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new WakelineError('validation', 'It is not valid UTF-8; save the file as UTF-8 or UTF-16');
  }
}

/** UTF-8 that can be read at any offset. A record is read more than once, and so is never held in memory whole. */
export class Source {
  private readonly window = new Uint8Array(WINDOW_BYTES);
  private from = 0;
  private to = 0;
  private counted = { at: 0, line: 1 };

  constructor(
    readonly name: string,
    readonly size: number,
    private readonly read: (into: Uint8Array, at: number) => number,
  ) {}

  static of(name: string, given: Uint8Array): Source {
    const encoding = encodingOf(given);
    const bytes = encoding === 'utf-8' ? given : new TextEncoder().encode(new TextDecoder(encoding).decode(given));
    return new Source(name, bytes.length, (into, at) => {
      const part = bytes.subarray(at, at + into.length);
      into.set(part);
      return part.length;
    });
  }

  /** -1 past the end. */
  byte(at: number): number {
    if (at < this.from || at >= this.to) {
      this.from = at - (at % (WINDOW_BYTES / 2));
      this.to = this.from + this.read(this.window, this.from);
      if (at >= this.to) return -1;
    }
    return this.window[at - this.from] ?? -1;
  }

  bytes(start: number, end: number): Uint8Array {
    if (start >= this.from && end <= this.to) return this.window.subarray(start - this.from, end - this.from);
    const bytes = new Uint8Array(end - start);
    return bytes.subarray(0, this.read(bytes, start));
  }

  /** For a key or a quotation, where bytes that are not UTF-8 don't matter. */
  glimpse(start: number, end: number): string {
    return lenient.decode(this.bytes(start, end));
  }

  /** A copy of the bytes of these parts, one after another. */
  joined(parts: readonly { start: number; end: number }[]): Uint8Array {
    const whole = new Uint8Array(parts.reduce((bytes, { start, end }) => bytes + end - start, 0));
    let offset = 0;
    for (const { start, end } of parts) {
      if (start >= this.from && end <= this.to) whole.set(this.bytes(start, end), offset);
      else this.read(whole.subarray(offset, offset + end - start), start);
      offset += end - start;
    }
    return whole;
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
}
