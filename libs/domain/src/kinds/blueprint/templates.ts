import { quote, WakelineError } from '../../core/index.js';
import { asJson, Literal, mapParts, parseWithLiterals } from './literal.js';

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
  /** Whether it is all of its text, which then becomes its value. */
  isWhole: boolean;
}

/** What references start from. */
export type TemplateScope = Record<string, unknown>;

function parse(text: string, written: string, inside = ''): Reference {
  const at = inside.indexOf('||');
  const path = (at < 0 ? inside : inside.slice(0, at)).trim();
  return {
    path: PATH.test(path) ? path.split('.') : [],
    fallback: at < 0 ? undefined : inside.slice(at + 2).trim(),
    written,
    isWhole: written === text,
  };
}

/** The references in every text of a value. */
export function referencesIn(value: unknown): Reference[] {
  if (value instanceof Literal) return [];
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(referencesIn);
  return typeof value === 'string' ? [...referencesInText(value)] : [];
}

export function* referencesInText(text: string): Generator<Reference> {
  for (const [written, escaped, inside] of text.matchAll(REFERENCE)) if (!escaped) yield parse(text, written, inside);
}

/** A value as a program reads it on its stdin: text as it is, a scalar as it was typed, and anything else as JSON. */
export function asStdin(value: unknown): string {
  if (value === undefined) return '';
  if (typeof value === 'string') return value;
  return value instanceof Literal ? value.text : asJson(value);
}

/** A value inside a longer text. It loses its last newline, as in a shell. */
export function asText(value: unknown): string {
  return asStdin(value ?? null).replace(/\r?\n$/, '');
}

export function valueAt(root: unknown, path: readonly string[]): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== 'object' || value === null || value instanceof Literal) return undefined;
    value = Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  }
  return value;
}

function fallbackOf(fallback: string): unknown {
  try {
    return parseWithLiterals(fallback);
  } catch {
    return fallback.replace(/^'(.*)'$/s, '$1');
  }
}

/** Where a value becomes text, `null` is no value, since nobody means the word. */
function resolve({ path, fallback, written }: Reference, scope: TemplateScope, becomesText: boolean): unknown {
  const value = path.length > 0 ? valueAt(scope, path) : undefined;
  if (fallback !== undefined && (value === undefined || value === null || value === '')) return fallbackOf(fallback);
  if (value !== undefined && !(value === null && becomesText)) return value;
  throw new WakelineError('validation', `${quote(written)} has no value; give it a fallback after "||"`);
}

function fillIn(template: unknown, scope: TemplateScope, wantsText: boolean): unknown {
  let chars = 0;
  const take = (reference: Reference): unknown => {
    const value = resolve(reference, scope, wantsText || !reference.isWhole);
    chars += asText(value).length;
    if (chars <= VALUE_BYTES) return value;
    throw new WakelineError('too_large', `${quote(reference.written)} makes it longer than ${VALUE_BYTES >> 20} MiB`);
  };
  const fill = (value: unknown): unknown => {
    if (typeof value !== 'string') return mapParts(value, fill);
    const [first] = referencesInText(value);
    if (first?.isWhole) return take(first);
    return value.replace(REFERENCE, (written, escaped: string, inside?: string) =>
      escaped ? written.slice(1) : asText(take(parse(value, written, inside))),
    );
  };
  return fill(template);
}

/** Fills in references, once: what they bring in is never read as one. A text that is one reference becomes its value. */
export function render(template: unknown, scope: TemplateScope): unknown {
  return fillIn(template, scope, false);
}

/** Fills in a template where text belongs, such as a prompt, a folder or a variable. */
export function renderText(template: string, scope: TemplateScope): string {
  return asText(fillIn(template, scope, true));
}

/** Fills in one word of a command line. A reference to a list gives one argument for each item. */
export function renderArguments(template: string, scope: TemplateScope): string[] {
  const value = fillIn(template, scope, true);
  if (value === template) return [template];
  if (!Array.isArray(value)) return [asText(value)];
  const blank = value.indexOf(null);
  if (blank >= 0) throw new WakelineError('validation', `Item ${blank} of ${quote(template)} has no value`);
  return value.map(asText);
}
