import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { paragraphs, table } from './markdown.js';

/** The page's sections, by the word that follows `@limit` in the source. */
const SECTIONS = {
  requests: 'Requests',
  load: 'Load',
  conversations: 'Conversations',
  tools: 'Tools',
  runs: 'Blueprints and runs',
  money: 'The proxy and budgets',
  boards: 'Boards',
  projects: 'Personas, feedback and projects',
};

const INTRODUCTION = `# Limits

Wakeline's fixed limits. Input that is past one is refused with an error that names the limit, unless its row says otherwise.
Each caller also has a [rate limit](../operations/access.md#rate-limits). The ranges of single fields are in the gateway's \`/openapi.json\`.`;

/**
 * A one-line doc comment that begins with the tag, and then a constant or a property whose value is a product of
 * numbers.
 */
const TAGGED = /\/\*\* @limit (\w+) (.+?)\.? \*\/\s+(?:export )?(?:const )?(\w+)(?: =|:) ([\d_ *]+)[,;]/g;

interface Limit {
  section: string;
  description: string;
  value: string;
}

/** The reference page of limits, from the constants in the source whose doc comments have the tag `@limit`. */
export function limitsPage(): string {
  const limits = sourceFiles().flatMap(limitsIn);
  const sections = Object.entries(SECTIONS).map(([key, title]) => {
    const rows = limits.filter(({ section }) => section === key).map(({ description, value }) => [description, value]);
    return paragraphs(`## ${title}`, table(['What', 'At most'], rows));
  });
  return paragraphs(INTRODUCTION, ...sections);
}

function sourceFiles(): string[] {
  return ['libs', 'apps'].flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.ts'))
      .sort()
      .map((file) => join(folder, file)),
  );
}

function limitsIn(file: string): Limit[] {
  const source = readFileSync(file, 'utf8');
  const limits = [...source.matchAll(TAGGED)].map(([, section = '', description = '', name = '', factors = '']) => ({
    section,
    description,
    value: format(name, multiply(factors)),
  }));
  const readCount = limits.filter(({ section }) => section in SECTIONS).length;
  const tagCount = source.split('@limit').length - 1;
  if (readCount < tagCount) throw new Error(`${file} has a @limit with an unknown section, or with no plain number`);
  return limits;
}

function multiply(factors: string): number {
  return factors.split('*').reduce((product, factor) => product * Number(factor.replaceAll('_', '')), 1);
}

/** The end of a constant's name gives its unit. */
function format(name: string, value: number): string {
  const count = value.toLocaleString('en-US');
  if (/chars$/i.test(name)) return `${count} characters`;
  if (!/bytes$/i.test(name)) return count;
  if (value % 2 ** 20 === 0) return `${value / 2 ** 20} MiB`;
  return value % 2 ** 10 === 0 ? `${value / 2 ** 10} KiB` : `${count} bytes`;
}
