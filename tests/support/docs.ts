import { readdirSync, readFileSync } from 'node:fs';
import { Child, CLI } from './child.js';

/** The path of every page of the manual. */
export function manualPages(): string[] {
  const files = readdirSync('docs', { recursive: true, encoding: 'utf8' });
  return files.filter((file) => file.endsWith('.md')).map((file) => `docs/${file}`);
}

/** The code of a page's examples in one language. */
export function blocks(page: string, language: string): string[] {
  const found = readFileSync(page, 'utf8').matchAll(new RegExp(`^ *\`\`\`${language}\n(.*?)^ *\`\`\``, 'gms'));
  return [...found].map(([, code = '']) => code);
}

export function block(page: string, language: string, part: string): string {
  const found = blocks(page, language).find((code) => code.includes(part));
  if (!found) throw new Error(`${page} has no example with ${part}`);
  return found;
}

/** Runs the docs' examples against one Wakeline, in the place of the one at the default address. */
export class Examples {
  private readonly env: NodeJS.ProcessEnv;

  constructor(
    private readonly dev: { url: string; natsUrl: string },
    env: NodeJS.ProcessEnv = {},
  ) {
    const urls = { WAKELINE_URL: dev.url, WAKELINE_NATS_URL: dev.natsUrl };
    // Node would read the developer's certificates for each command, and no example needs them.
    this.env = { NODE_EXTRA_CA_CERTS: '', ...env, NODE: process.execPath, CLI, ...urls };
  }

  /** `values` stand for what a reader would fill in. */
  sh(page: string, part: string, cwd: string, values: Record<string, string> = {}): Child {
    const script = `wakeline() { "$NODE" "$CLI" "$@"; }\n${this.filled(block(page, 'sh', part), values)}`;
    return new Child('sh', ['-ec', script], { cwd, env: this.env });
  }

  /** `before` declares what the example leaves to its reader. */
  js(page: string, part: string, before = '', values: Record<string, string> = {}): Child {
    const code = `${before}\n${this.filled(block(page, 'js', part), values)}`;
    return new Child(process.execPath, ['--input-type=module', '-e', code], { env: this.env });
  }

  private filled(code: string, values: Record<string, string>): string {
    const { url, natsUrl } = this.dev;
    return Object.entries(values)
      .reduce((all, pair) => all.replaceAll(...pair), code)
      .replace(/(http:\/\/127.0.0.1|localhost):7420/g, url)
      .replaceAll('nats://127.0.0.1:4222', natsUrl);
  }
}
