import { Document, visit } from 'yaml';

/**
 * Characters that the library would write as they are, though other readers refuse them or take them for line breaks.
 */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** Texts that some reader gets wrong without quotes: leading white space, a tab, or YAML 1.1's special `=` and `<<`. */
const MISREAD_WITHOUT_QUOTES = /^\s|\t|^(=|<<)$/;

/** Writes a value as YAML in which every text reads back unchanged, in readers of both YAML 1.1 and YAML 1.2. */
export function toYaml(value: unknown): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && needsDoubleQuotes(node.value)) node.type = 'QUOTE_DOUBLE';
    },
  });

  // Every unprintable character is now inside double quotes, where an escape is allowed.
  const yaml = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
  return yaml.replace(UNPRINTABLE, toUnicodeEscape);
}

function needsDoubleQuotes(text: string): boolean {
  return text.search(UNPRINTABLE) >= 0 || MISREAD_WITHOUT_QUOTES.test(text);
}

function toUnicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
