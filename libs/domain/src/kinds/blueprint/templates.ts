// A blueprint's texts can hold references such as `${{ steps.read.output }}`. This file finds those references,
// and fills them in with a run's values.
import { quote, WakelineError } from '../../core/index.js';
import { stringifyWithLiterals, Literal, mapChildren, parseWithLiterals } from './literal.js';

const MIB = 1024 * 1024;

/** @limit runs A step's input or output. An input may be twice that as JSON. */
export const MAX_STEP_VALUE_BYTES = 8 * 1024 * 1024;

/**
 * Matches `${{ path }}` or `${{ path || fallback }}`. The first group is a second `$` in front, which makes the match
 * plain text. The second group is what is between the braces.
 * An unclosed `${{` matches too, so that it can be reported.
 */
const REFERENCE = /(\$?)\$\{\{(?:([^{}]{0,1024})\}\})?/g;
export const DOTTED_PATH = /^[\w-]+(\.[\w-]+)*$/;
const FALLBACK_SEPARATOR = '||';
const SINGLE_QUOTED = /^'(.*)'$/s;
const FINAL_NEWLINE = /\r?\n$/;

export interface TemplateReference {
  /** The keys that lead to the value, such as `steps`, `read` and `output`. Empty if the reference is malformed. */
  path: string[];
  fallback: string | undefined;
  /** The reference as it was written, for error messages. */
  written: string;
  /** Whether the reference is its whole text. Such a text becomes the value itself, which need not be a string. */
  isWhole: boolean;
}

/** The values that references can begin with, by name, such as `context` and `steps`. */
export type TemplateScope = Record<string, unknown>;

/** Fills in the references in every text of a value. What a reference brings in is never itself read as a reference. */
export function renderTemplate(template: unknown, scope: TemplateScope): unknown {
  return fillIn(template, scope, { isResultText: false });
}

/** Fills in a template whose result must be text, such as a prompt, a folder or a variable. */
export function renderText(template: string, scope: TemplateScope): string {
  return toInlineText(fillIn(template, scope, { isResultText: true }));
}

/** Fills in one word of a command line. A reference to a list gives one argument for each item. */
export function renderArguments(template: string, scope: TemplateScope): string[] {
  const value = fillIn(template, scope, { isResultText: true });
  // A word with no reference keeps a final newline, which `toInlineText` would drop.
  if (value === template) return [template];
  if (!Array.isArray(value)) return [toInlineText(value)];

  const nullIndex = value.indexOf(null);
  if (nullIndex >= 0) throw new WakelineError('validation', `Item ${nullIndex} of ${quote(template)} has no value`);
  return value.map(toInlineText);
}

function fillIn(template: unknown, scope: TemplateScope, { isResultText }: { isResultText: boolean }): unknown {
  // The size is counted as references are resolved, so that many references to one large value can't exhaust memory.
  let insertedChars = 0;

  function resolveWithinLimit(reference: TemplateReference): unknown {
    const value = resolveReference(reference, scope, { becomesText: isResultText || !reference.isWhole });
    insertedChars += toInlineText(value).length;
    if (insertedChars > MAX_STEP_VALUE_BYTES) {
      throw new WakelineError(
        'too_large',
        `${quote(reference.written)} makes it longer than ${MAX_STEP_VALUE_BYTES / MIB} MiB`,
      );
    }
    return value;
  }

  function fillValue(value: unknown): unknown {
    if (typeof value !== 'string') return mapChildren(value, fillValue);

    const [firstReference] = referencesInText(value);
    if (firstReference?.isWhole) return resolveWithinLimit(firstReference);

    return value.replace(REFERENCE, (written, escapeMark: string, content?: string) => {
      if (escapeMark) return written.slice(escapeMark.length);
      const reference = parseReference(value, written, content);
      return toInlineText(resolveWithinLimit(reference));
    });
  }

  return fillValue(template);
}

function resolveReference(
  { path, fallback, written }: TemplateReference,
  scope: TemplateScope,
  { becomesText }: { becomesText: boolean },
): unknown {
  const value = path.length > 0 ? valueAt(scope, path) : undefined;

  const isEmpty = value === undefined || value === null || value === '';
  if (fallback !== undefined && isEmpty) return parseFallback(fallback);

  // Where a value becomes text, null counts as missing, since nobody wants the word "null" there.
  const isMissing = value === undefined || (value === null && becomesText);
  if (isMissing) throw new WakelineError('validation', `${quote(written)} has no value; give it a fallback after "||"`);
  return value;
}

/** A fallback is JSON if it parses as JSON. Any other fallback is text, which may be in single quotes. */
function parseFallback(fallback: string): unknown {
  try {
    return parseWithLiterals(fallback);
  } catch {
    return fallback.replace(SINGLE_QUOTED, '$1');
  }
}

/** Follows a path into a value. Only own properties count, so that a name such as `constructor` finds nothing. */
export function valueAt(root: unknown, path: readonly string[]): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== 'object' || value === null || value instanceof Literal) return undefined;
    value = Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  }
  return value;
}

/** The references in every text of a value. */
export function referencesIn(value: unknown): TemplateReference[] {
  if (value instanceof Literal) return [];
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(referencesIn);
  return typeof value === 'string' ? [...referencesInText(value)] : [];
}

export function* referencesInText(text: string): Generator<TemplateReference> {
  for (const [written, escapeMark, content] of text.matchAll(REFERENCE)) {
    if (!escapeMark) yield parseReference(text, written, content);
  }
}

function parseReference(wholeText: string, written: string, content = ''): TemplateReference {
  const separatorIndex = content.indexOf(FALLBACK_SEPARATOR);
  const hasFallback = separatorIndex >= 0;
  const path = (hasFallback ? content.slice(0, separatorIndex) : content).trim();
  return {
    path: DOTTED_PATH.test(path) ? path.split('.') : [],
    fallback: hasFallback ? content.slice(separatorIndex + FALLBACK_SEPARATOR.length).trim() : undefined,
    written,
    isWhole: written === wholeText,
  };
}

/** A value as a program reads it on its stdin: text as it is, a scalar as it was typed, and anything else as JSON. */
export function toStdinText(value: unknown): string {
  if (value === undefined) return '';
  if (typeof value === 'string') return value;
  return value instanceof Literal ? value.text : stringifyWithLiterals(value);
}

/** A value as it is put inside a longer text. It loses its final newline, as a command's output does in a shell. */
export function toInlineText(value: unknown): string {
  return toStdinText(value ?? null).replace(FINAL_NEWLINE, '');
}
