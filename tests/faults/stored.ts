// What the checkers share for reading the log without the fold.
import type { Stored } from './history.js';

export type Fault = (rule: string, detail: string) => void;

export function grouped<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

export function nameOf({ event }: Stored): string {
  return event.type.split('.')[2] ?? '';
}

export function named(stored: readonly Stored[], name: string): Stored[] {
  return stored.filter((each) => nameOf(each) === name);
}

export function timeOf({ event }: Stored): number {
  return Date.parse(event.time);
}
