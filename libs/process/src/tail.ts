/** Keeps the last `maxBytes` of a program's output, so that a failure can quote the end of it. */
export class Tail {
  private bytes = Buffer.alloc(0);

  constructor(private readonly maxBytes: number) {}

  add(chunk: Buffer): void {
    this.bytes = Buffer.concat([this.bytes, chunk]).subarray(-this.maxBytes);
  }

  /** The bytes as text. If the cut went through a character, the rest of that character is left out. */
  text(): string {
    return this.bytes.toString().replace(/^\uFFFD+/, '');
  }
}
