import type { Random } from '../support/random.js';
import type { Scheduler, Step } from './scheduler.js';

/** The date at which every simulation begins. */
const EPOCH_MS = Date.parse('2026-01-01T00:00:00Z');

interface Timer {
  step: Step;
  unref(): Timer;
}

/**
 * Replaces the global clocks, timers and sources of randomness, so that production code follows the simulator's
 * scheduler and seed without being changed. Returns a function that restores the originals.
 */
export function virtualizeGlobals(scheduler: Scheduler, random: Random): () => void {
  function virtualTimeout(callback: () => void, delayMs = 0): Timer {
    // Node waits for at least a millisecond too.
    const step = scheduler.schedule(scheduler.current, Math.max(delayMs, 1), callback);
    const timer = { step, unref: () => timer };
    return timer;
  }

  function clearVirtualTimeout(timer: Timer | undefined): void {
    if (timer) timer.step.run = undefined;
  }

  function randomUuid(): string {
    const hex = (digits: number): string =>
      random
        .between(0, 16 ** digits - 1)
        .toString(16)
        .padStart(digits, '0');
    return `${hex(8)}-${hex(4)}-4${hex(3)}-8${hex(3)}-${hex(6)}${hex(6)}`;
  }

  const restorers = [
    replaceProperty(globalThis, 'setTimeout', virtualTimeout),
    replaceProperty(globalThis, 'clearTimeout', clearVirtualTimeout),
    replaceProperty(Date, 'now', () => EPOCH_MS + Math.floor(scheduler.nowMs)),
    replaceProperty(performance, 'now', () => scheduler.nowMs),
    replaceProperty(Math, 'random', () => random.next()),
    replaceProperty(crypto, 'randomUUID', randomUuid),
  ];
  return () => restorers.forEach((restore) => restore());
}

/** Returns a function that restores the property. */
function replaceProperty<Owner extends object>(owner: Owner, name: keyof Owner, value: unknown): () => void {
  const original = owner[name];
  Object.defineProperty(owner, name, { value, configurable: true, writable: true });
  return () => {
    Object.defineProperty(owner, name, { value: original });
  };
}
