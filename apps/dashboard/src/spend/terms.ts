// What the forms of budgets and of prices share.

import { readAll } from 'wakeline/browser';
import { client } from '../api/client.js';

export type TermsKind = 'budget' | 'price';

/** A budget or a price. */
export interface Terms {
  id: string;
  state: string;
}

/** `set` replaces whatever has the id, so a form that creates something checks first. A deleted entity's id is free. */
export async function assertIdIsFree(kind: TermsKind, id: string): Promise<void> {
  const { items } = await readAll<Terms>(client, kind, 'list', {});
  const isTaken = items.some((other) => other.id === id && other.state !== 'removed');
  if (isTaken) throw new Error(`There already is a ${kind} ${id}. Use another id, or edit that ${kind}`);
}

export function fieldTextOf(value: string | number | undefined): string {
  return value?.toString() ?? '';
}

export function optionalNumberOf(text: string): number | undefined {
  return text.trim() ? Number(text) : undefined;
}

export function optionalTextOf(text: string): string | undefined {
  return text.trim() || undefined;
}
