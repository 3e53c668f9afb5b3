import { quote, WakelineError } from '../problem.js';

/** The most that one step may take in or give out. */
export const VALUE_BYTES = 8 * 1024 * 1024;

/** `${{ path }}` or `${{ path || fallback }}`. With a second `$` in front it is plain text. */
const REFERENCE = /(\$?)\$\{\{(?:([^{}]{0,1024})\}\})?/g;
const PATH = /^[\w-]+(\.[\w-]+)*$/;

export interface Reference {
  /** Empty if it can't be read. */
  path: string[];
  fallback: string | undefined;
  written: string;
}

/** What references start from. */
export type TemplateScope = Record<string, unknown>;

function parse(written: string, inside = ''): Reference {
  const at = inside.indexOf('||');
  const path = (at < 0 ? inside : inside.slice(0, at)).trim();
  return {
    path: PATH.test(path) ? path.split('.') : [],
    fallback: at < 0 ? undefined : inside.slice(at + 2).trim(),
    written,
  };
}

/** The references in every text of a value. */
export function referencesIn(value: unknown): Reference[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(referencesIn);
  const found = typeof value === 'string' ? [...value.matchAll(REFERENCE)] : [];
  return found.filter(([, escaped]) => !escaped).map(([written, , inside]) => parse(written, inside));
}

/** A value inside a longer text. It loses its last newline, as in a shell. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value.replace(/\r?\n$/, '') : JSON.stringify(value ?? null);
}

function resolve({ path, fallback, written }: Reference, scope: TemplateScope): unknown {
  let value: unknown = scope;
  for (const key of path)
    value = typeof value === 'object' && value && Object.hasOwn(value, key) ? (value as TemplateScope)[key] : undefined;
  if (fallback !== undefined && (value === undefined || value === null || value === '')) {
    try {
      return JSON.parse(fallback);
    } catch {
      return fallback.replace(/^'(.*)'$/s, '$1');
    }
  }
  if (value !== undefined && path.length > 0) return value;
  throw new WakelineError('validation', `${quote(written)} has no value; give it a fallback after "||"`);
}

/** Fills in references, once: what they bring in is never read as one. A text that is one reference becomes its value. */
export function render(template: unknown, scope: TemplateScope): unknown {
  let chars = 0;
  const take = (reference: Reference): unknown => {
    const value = resolve(reference, scope);
    if ((chars += asText(value).length) <= VALUE_BYTES) return value;
    throw new WakelineError('too_large', `${quote(reference.written)} makes it longer than ${VALUE_BYTES >> 20} MiB`);
  };
  const fill = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(fill);
    if (typeof value === 'object' && value !== null)
      return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, fill(part)]));
    if (typeof value !== 'string') return value;
    const [first] = referencesIn(value);
    if (first?.written === value) return take(first);
    return value.replace(REFERENCE, (written, escaped: string, inside?: string) =>
      escaped ? written.slice(1) : asText(take(parse(written, inside))),
    );
  };
  return fill(template);
}
