import { hash } from 'node:crypto';

/** Choices that follow from a seed. The faults and each client have a stream of their own. */
export class Random {
  private drawn = 0;

  constructor(private readonly seed: string) {}

  /** From 0 up to, and not including, 1. */
  next(): number {
    return hash('sha256', `${this.seed} ${this.drawn++}`, 'buffer').readUInt32BE() / 2 ** 32;
  }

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
