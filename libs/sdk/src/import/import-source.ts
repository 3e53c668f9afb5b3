import { decodeText, decoderFor } from '../encoding.js';

const WINDOW_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
const oneCharacterPerByte = new TextDecoder('latin1');

/** The bytes of a file from `start` up to, but not including, `end`. */
export interface ByteRange {
  start: number;
  end: number;
}

/**
 * The file that an import reads. It is in UTF-8, and can be read at any offset. So the importer can go through a record
 * several times, and never needs to hold the whole record in memory.
 */
export class Source {
  /** The part of the file that was read last, which serves most reads. */
  private window = { start: 0, bytes: new Uint8Array(), rawText: '' };
  /** How far `lineAt` has counted. */
  private lineCount = { offset: 0, line: 1 };

  constructor(
    /** What errors call the file. */
    readonly name: string,
    readonly size: number,
    /** Fills a buffer with the bytes from an offset on, and returns how many bytes there were. */
    private readonly readInto: (buffer: Uint8Array, offset: number) => number,
  ) {}

  /** A source for a file that is in memory. A file in UTF-16 is converted first. */
  static fromBytes(name: string, fileBytes: Uint8Array): Source {
    const isUtf8 = decoderFor(fileBytes).encoding === 'utf-8';
    const bytes = isUtf8 ? fileBytes : new TextEncoder().encode(decodeText(fileBytes));
    return new Source(name, bytes.length, (buffer, offset) => {
      const part = bytes.subarray(offset, offset + buffer.length);
      buffer.set(part);
      return part.length;
    });
  }

  readBytes({ start, end }: ByteRange): Uint8Array {
    const { window } = this;
    const isInWindow = start >= window.start && end <= window.start + window.bytes.length;
    if (isInWindow) return window.bytes.subarray(start - window.start, end - window.start);

    return this.readFromFile(start, Math.min(end, this.size) - start);
  }

  /**
   * Returns some of the file from an offset on, as text with one character for each byte. So an index into that text is
   * a distance in the file. The text has at least `minLength` characters, unless the file ends first.
   */
  rawTextFrom(offset: number, minLength = 1): string {
    const { start, rawText } = this.window;
    const isInWindow = offset >= start && Math.min(offset + minLength, this.size) <= start + rawText.length;
    if (!isInWindow) {
      const bytes = this.readFromFile(offset, WINDOW_BYTES);
      this.window = { start: offset, bytes, rawText: oneCharacterPerByte.decode(bytes) };
    }
    return this.window.rawText.slice(offset - this.window.start);
  }

  /** Returns the offset of the next byte that matches, or the size of the file if no byte does. */
  findCharacter(pattern: RegExp, from: number): number {
    let offset = from;
    while (offset < this.size) {
      const text = this.rawTextFrom(offset);
      // There is no text only if the file has become shorter since it was opened.
      if (!text) break;

      const index = text.search(pattern);
      if (index >= 0) return offset + index;
      offset += text.length;
    }
    return this.size;
  }

  /**
   * Returns the number of the line that an offset is in. It counts on from the last call, so offsets must not decrease.
   */
  lineAt(offset: number): number {
    let { line } = this.lineCount;
    for (let start = this.lineCount.offset; start < offset; start += WINDOW_BYTES) {
      line += countNewlines(this.readBytes({ start, end: Math.min(offset, start + WINDOW_BYTES) }));
    }
    this.lineCount = { offset, line };
    return line;
  }

  private readFromFile(offset: number, maxLength: number): Uint8Array<ArrayBuffer> {
    const buffer = new Uint8Array(maxLength);
    const length = this.readInto(buffer, offset);
    return buffer.subarray(0, length);
  }
}

function countNewlines(bytes: Uint8Array): number {
  let count = 0;
  for (let index = bytes.indexOf(NEWLINE); index >= 0; index = bytes.indexOf(NEWLINE, index + 1)) count++;
  return count;
}
