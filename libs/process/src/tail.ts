/** Keeps the last bytes of a program's output. */
export class Tail {
  private bytes = Buffer.alloc(0);

  constructor(private readonly maxBytes: number) {}

  add(chunk: Buffer): void {
    this.bytes = Buffer.concat([this.bytes, chunk]).subarray(-this.maxBytes);
  }

  /** The text, without the remains of a character that the cut went through. */
  text(): string {
    return this.bytes.toString().replace(/^\uFFFD+/, '');
  }
}
