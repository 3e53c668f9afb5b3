import type { LanguageModelV3Message } from '@ai-sdk/provider';

export function textOf({ content }: LanguageModelV3Message): string {
  if (typeof content === 'string') return content;
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n');
}

const QUOTE_CHARS = 20;

/** Some servers quote the request that they refuse, and a log line outlives a deleted conversation. */
export function withoutQuotes(text: string, prompt: readonly LanguageModelV3Message[]): string {
  const texts = prompt.map(textOf);
  const all = texts.join('\0');
  const sources = [all, JSON.stringify(all).slice(1, -1)];
  const quoted = new Array<boolean>(text.length).fill(false);
  for (let at = 0; at + QUOTE_CHARS <= text.length; at++) {
    const piece = text.slice(at, at + QUOTE_CHARS);
    if (sources.some((source) => source.includes(piece))) quoted.fill(true, at, at + QUOTE_CHARS);
  }
  for (const short of texts.filter(({ length }) => length >= 8 && length < QUOTE_CHARS)) {
    for (let at = text.indexOf(short); at >= 0; at = text.indexOf(short, at + 1)) {
      quoted.fill(true, at, at + short.length);
    }
  }
  return quoted.map((hidden, at) => (!hidden ? text[at] : quoted[at - 1] ? '' : '[prompt]')).join('');
}
