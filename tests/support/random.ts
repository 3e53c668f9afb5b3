import { hash } from 'node:crypto';

/**
 * Random numbers that follow from a seed, so that a failure can be repeated. The generator is xorshift128, which is
 * fast enough for each simulated message to draw several numbers.
 */
export class Random {
  private readonly state: Uint32Array;

  constructor(seed: string) {
    this.state = new Uint32Array(Uint8Array.from(hash('sha256', seed, 'buffer')).buffer, 0, 4);
  }

  /** From 0 up to, and not including, 1. */
  next(): number {
    const { state } = this;
    const [oldest = 0, , , newest = 0] = state;
    const shifted = oldest ^ (oldest << 11);
    const drawn = newest ^ (newest >>> 19) ^ shifted ^ (shifted >>> 8);
    state.copyWithin(0, 1);
    state[3] = drawn;
    return (drawn >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  /** A whole number from `min` to `max`, both included. */
  between(min: number, max: number): number {
    return min + Math.floor(this.next() * (max - min + 1));
  }

  pick<T>(items: readonly T[]): T {
    const item = items[this.between(0, items.length - 1)];
    if (item === undefined) throw new Error('There is nothing to pick from');
    return item;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const drawn = items.map((item) => ({ item, place: this.next() }));
    return drawn.sort((a, b) => a.place - b.place).map(({ item }) => item);
  }
}
