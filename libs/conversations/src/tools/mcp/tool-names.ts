// A model sees an MCP server's tools as `<prefix>__<tool>`, where the prefix comes from the server's name. Every
// provider accepts a name of up to 64 letters, digits, "_" and "-" that starts with a letter, so other names are
// changed to fit.
import { hash } from 'node:crypto';

const MAX_NAME_CHARS = 64;
const MAX_PREFIX_CHARS = 32;
const DIGEST_CHARS = 8;

const WORD_SEPARATOR = /[^A-Za-z\d-]+/;
const NOT_PRINTABLE_ASCII = /[^ -~]/;
const NOT_ALLOWED_IN_NAME = /[^\w-]/g;

/**
 * The prefix of the names of a server's tools. It never contains "__", so the tools of two servers can't share a name.
 */
export function toolPrefixOf(serverName: string): string {
  const words = serverName.split(WORD_SEPARATOR).filter(Boolean);
  const startsWithLetter = /^[A-Za-z]/.test(words[0] ?? '');
  if (!startsWithLetter) words.unshift('mcp');
  const prefix = words.join('_');

  // Where letters of the server's name are lost, a digest keeps the prefix apart from other servers' prefixes.
  const losesLetters = prefix.length > MAX_PREFIX_CHARS || NOT_PRINTABLE_ASCII.test(serverName);
  return losesLetters ? withDigest(prefix, serverName, MAX_PREFIX_CHARS) : prefix;
}

/**
 * Maps each of a server's tool names to the name that a model sees. That is its safe name, which has the prefix and
 * fits what providers accept. If several safe names are the same, each one that had to be changed ends in a digest.
 */
export function assignToolNames(prefix: string, toolNames: readonly string[]): Map<string, string> {
  const safeNameOf = (toolName: string): string =>
    `${prefix}__${toolName.replace(NOT_ALLOWED_IN_NAME, '_')}`.slice(0, MAX_NAME_CHARS);

  const useCounts = new Map<string, number>();
  for (const safeName of toolNames.map(safeNameOf)) useCounts.set(safeName, (useCounts.get(safeName) ?? 0) + 1);

  const namesForModel = new Map<string, string>();
  for (const toolName of toolNames) {
    const safeName = safeNameOf(toolName);
    const isUnique = useCounts.get(safeName) === 1;
    const isUnchanged = safeName === `${prefix}__${toolName}`;
    namesForModel.set(toolName, isUnique || isUnchanged ? safeName : withDigest(safeName, toolName, MAX_NAME_CHARS));
  }
  return namesForModel;
}

function withDigest(name: string, originalName: string, maxChars: number): string {
  const suffix = `-${hash('sha256', originalName).slice(0, DIGEST_CHARS)}`;
  return name.slice(0, maxChars - suffix.length) + suffix;
}
