import { readdirSync, readFileSync } from 'node:fs';
import { Child, CLI } from './child.js';

/** The path of every page of the manual. */
export function manualPages(): string[] {
  const files = readdirSync('docs', { recursive: true, encoding: 'utf8' });
  return files.filter((file) => file.endsWith('.md')).map((file) => `docs/${file}`);
}

/** The code of all of a Markdown page's examples in one language. */
export function blocks(page: string, language: string): string[] {
  const found = readFileSync(page, 'utf8').matchAll(new RegExp(`^ *\`\`\`${language}\n(.*?)^ *\`\`\``, 'gms'));
  return [...found].map(([, code = '']) => code);
}

/** The code of the page's first example in the language that contains `part`. */
export function block(page: string, language: string, part: string): string {
  const found = blocks(page, language).find((code) => code.includes(part));
  if (!found) throw new Error(`${page} has no example with ${part}`);
  return found;
}

/** Runs the manual's examples against a test's Wakeline, whose addresses replace the default ones in the code. */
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

  /**
   * Runs the page's shell example that contains `part`. `values` replace the placeholders that a reader would fill in.
   */
  sh(page: string, part: string, cwd: string, values: Record<string, string> = {}): Child {
    const script = `wakeline() { "$NODE" "$CLI" "$@"; }\n${this.fillIn(block(page, 'sh', part), values)}`;
    return new Child('sh', ['-ec', script], { cwd, env: this.env });
  }

  /**
   * Runs the page's JavaScript example that contains `part`. `before` declares what the example leaves to its reader.
   */
  js(page: string, part: string, before = '', values: Record<string, string> = {}): Child {
    const code = `${before}\n${this.fillIn(block(page, 'js', part), values)}`;
    return new Child(process.execPath, ['--input-type=module', '-e', code], { env: this.env });
  }

  private fillIn(code: string, values: Record<string, string>): string {
    const { url, natsUrl } = this.dev;
    return Object.entries(values)
      .reduce((all, pair) => all.replaceAll(...pair), code)
      .replace(/(http:\/\/127.0.0.1|localhost):7420/g, url)
      .replaceAll('nats://127.0.0.1:4222', natsUrl);
  }
}
