import { hash } from 'node:crypto';

const FIRST_CAPACITY = 1024;
const MAX_LOAD = 0.75;

/**
 * Counts the events of each subject, in at most 32 bytes for each. A `Map` would need far more, and holds
 * only 16 million keys. This is a hash table with linear probing, which keeps a 64-bit hash in place of each subject.
 */
export class SubjectCounts {
  private keys = new BigUint64Array(FIRST_CAPACITY);
  /** A count of 0 marks an empty slot. */
  private counts = new Uint32Array(FIRST_CAPACITY);
  private size = 0;

  get(subject: string): number {
    return this.countAt(this.slotOf(keyOf(subject)));
  }

  increment(subject: string): void {
    this.add(keyOf(subject), 1);
    if (this.size > this.keys.length * MAX_LOAD) this.grow();
  }

  private add(key: bigint, amount: number): void {
    const slot = this.slotOf(key);
    const count = this.countAt(slot);
    if (count === 0) this.size++;
    this.keys[slot] = key;
    this.counts[slot] = count + amount;
  }

  /** The slot that has a key, or else the empty slot where the key belongs. */
  private slotOf(key: bigint): number {
    const capacity = this.keys.length;
    let slot = Number(key % BigInt(capacity));
    while (this.countAt(slot) > 0 && this.keys[slot] !== key) slot = (slot + 1) % capacity;
    return slot;
  }

  private countAt(slot: number): number {
    return this.counts[slot] ?? 0;
  }

  private grow(): void {
    const { keys, counts } = this;
    this.keys = new BigUint64Array(2 * keys.length);
    this.counts = new Uint32Array(2 * keys.length);
    this.size = 0;
    for (const [slot, key] of keys.entries()) {
      const count = counts[slot];
      if (count) this.add(key, count);
    }
  }
}

function keyOf(subject: string): bigint {
  return hash('sha256', subject, 'buffer').readBigUInt64LE();
}
