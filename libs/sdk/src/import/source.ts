import { decodeText, decoderFor } from '../encoding.js';

const WINDOW_BYTES = 256 * 1024;
/** It gives one character for each byte, so that an index into its text is an offset into the file. */
const bytewise = new TextDecoder('latin1');

export interface Span {
  start: number;
  end: number;
}

/** A file in UTF-8 that can be read at any offset. A record is read more than once, and so is never held in memory whole. */
export class Source {
  private window = { start: 0, bytes: new Uint8Array(), text: '' };
  private counted = { at: 0, line: 1 };

  constructor(
    readonly name: string,
    readonly size: number,
    private readonly read: (into: Uint8Array, at: number) => number,
  ) {}

  static of(name: string, given: Uint8Array): Source {
    const bytes = decoderFor(given).encoding === 'utf-8' ? given : new TextEncoder().encode(decodeText(given));
    return new Source(name, bytes.length, (into, at) => {
      const part = bytes.subarray(at, at + into.length);
      into.set(part);
      return part.length;
    });
  }

  bytes({ start, end }: Span): Uint8Array {
    const { start: from, bytes: held } = this.window;
    if (start >= from && end <= from + held.length) return held.subarray(start - from, end - from);
    const bytes = new Uint8Array(Math.min(end, this.size) - start);
    return bytes.subarray(0, this.read(bytes, start));
  }

  /** The bytes from an offset on, one character each. It gives at least `least` of them, unless the file ends first. */
  textFrom(at: number, least = 1): string {
    const { start, text } = this.window;
    if (at < start || Math.min(at + least, this.size) > start + text.length) {
      const bytes = new Uint8Array(WINDOW_BYTES);
      const filled = bytes.subarray(0, this.read(bytes, at));
      this.window = { start: at, bytes: filled, text: bytewise.decode(filled) };
    }
    return this.window.text.slice(at - this.window.start);
  }

  /** The offset of the next character that matches, or else the size of the file. */
  find(character: RegExp, from: number): number {
    for (let at = from; at < this.size;) {
      const text = this.textFrom(at);
      const index = text.search(character);
      if (index >= 0) return at + index;
      at += text.length || this.size;
    }
    return this.size;
  }

  /** Offsets must be asked for in rising order. */
  lineAt(offset: number): number {
    let { at, line } = this.counted;
    for (; at < offset; at += WINDOW_BYTES) {
      const bytes = this.bytes({ start: at, end: Math.min(offset, at + WINDOW_BYTES) });
      for (let found = bytes.indexOf(0x0a); found >= 0; found = bytes.indexOf(0x0a, found + 1)) line++;
    }
    this.counted = { at: offset, line };
    return line;
  }
}
