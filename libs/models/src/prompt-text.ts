import type { LanguageModelV3Message } from '@ai-sdk/provider';

export function textOf({ content }: LanguageModelV3Message): string {
  if (typeof content === 'string') return content;
  const texts = content.flatMap((part) => {
    if (part.type === 'tool-call') return JSON.stringify(part.input);
    if (part.type === 'tool-result')
      return 'value' in part.output && typeof part.output.value === 'string' ? part.output.value : [];
    return part.type === 'text' ? part.text : [];
  });
  return texts.join('\n');
}

function reasoningOf({ content }: LanguageModelV3Message): string[] {
  if (typeof content === 'string') return [];
  return content.flatMap((part) => (part.type === 'reasoning' ? part.text : []));
}

const QUOTE_CHARS = 20;

/** Some servers quote the request that they refuse, and a log line outlives a deleted conversation. */
export function withoutQuotes(text: string, prompt: readonly LanguageModelV3Message[]): string {
  const texts = [...prompt.map(textOf), ...prompt.flatMap(reasoningOf)];
  const all = texts.join('\0');
  const shared = sharedPieces(text, `${all}\0${JSON.stringify(all).slice(1, -1)}`);
  const quoted = new Array<boolean>(text.length).fill(false);
  for (let at = 0; at + QUOTE_CHARS <= text.length; at++) {
    if (shared.has(text.slice(at, at + QUOTE_CHARS))) quoted.fill(true, at, at + QUOTE_CHARS);
  }
  for (const short of texts.filter(({ length }) => length >= 8 && length < QUOTE_CHARS)) {
    for (let at = text.indexOf(short); at >= 0; at = text.indexOf(short, at + 1)) {
      quoted.fill(true, at, at + short.length);
    }
  }
  return quoted.map((hidden, at) => (!hidden ? text[at] : quoted[at - 1] ? '' : '[prompt]')).join('');
}

/** A prompt can be megabytes, so it is read in steps of half a quote: every quote covers a whole step. */
function sharedPieces(text: string, source: string): Set<string> {
  const step = QUOTE_CHARS / 2;
  const [halves, wholes] = [piecesOf(text, step), piecesOf(text, QUOTE_CHARS)];
  const shared = new Set<string>();
  for (let at = 0; at < source.length; at += step) {
    if (!halves.has(source.slice(at, at + step))) continue;
    for (let from = Math.max(0, at - step + 1); from <= at; from++) {
      const piece = source.slice(from, from + QUOTE_CHARS);
      if (wholes.has(piece)) shared.add(piece);
    }
  }
  return shared;
}

function piecesOf(text: string, length: number): Set<string> {
  return new Set(Array.from({ length: text.length - length + 1 }, (_, at) => text.slice(at, at + length)));
}
