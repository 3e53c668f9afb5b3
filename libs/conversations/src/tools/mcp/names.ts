import { hash } from 'node:crypto';

/** Every provider takes a name of this length that has letters, digits, "_" and "-", and starts with a letter. */
const MAX_NAME_CHARS = 64;
const MAX_PREFIX_CHARS = 32;

/** The start of the names of a server's tools. It never has "__", so the tools of two servers can't share a name. */
export function prefixOf(server: string): string {
  const words = server.split(/[^A-Za-z\d-]+/).filter(Boolean);
  if (!/^[A-Za-z]/.test(words[0] ?? '')) words.unshift('mcp');
  const prefix = words.join('_');
  const losesLetters = prefix.length > MAX_PREFIX_CHARS || /[^ -~]/.test(server);
  return losesLetters ? withDigest(prefix, server, MAX_PREFIX_CHARS) : prefix;
}

/** The name that a model sees for each of a server's tools. Names that would be the same end in a digest. */
export function modelNamesOf(prefix: string, tools: readonly string[]): Map<string, string> {
  const plainName = (tool: string): string => `${prefix}__${tool.replace(/[^\w-]/g, '_')}`.slice(0, MAX_NAME_CHARS);
  const uses = new Map<string, number>();
  for (const name of tools.map(plainName)) uses.set(name, (uses.get(name) ?? 0) + 1);
  return new Map(
    tools.map((tool) => {
      const name = plainName(tool);
      const isClear = uses.get(name) === 1 || name === `${prefix}__${tool}`;
      return [tool, isClear ? name : withDigest(name, tool, MAX_NAME_CHARS)];
    }),
  );
}

function withDigest(name: string, original: string, maxChars: number): string {
  const suffix = `-${hash('sha256', original).slice(0, 8)}`;
  return name.slice(0, maxChars - suffix.length) + suffix;
}
