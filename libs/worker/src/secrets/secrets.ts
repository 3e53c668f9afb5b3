import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isObject } from '@wakeline/domain';
import { decodeText } from '@wakeline/sdk';
import { withoutSecrets } from './without-secrets.js';
import { KEY_NAMES } from './keys.js';

type Env = Record<string, string | undefined>;

export interface SecretOptions {
  /** Where keys, providers' addresses and programs' environment come from. `process.env` by default. */
  env?: Record<string, string | undefined> | undefined;
  /** A folder of key files, which is watched. */
  secretsDir?: string | undefined;
}

const WAKELINE_SECRETS = ['WAKELINE_TOKEN', 'WAKELINE_NATS_PASSWORD'];
/** A local model server is often given a stand-in such as "x", which must not be cut out of a step's output. */
const MIN_KEY_CHARS = 8;
const URL_PASSWORD = /(?<=:\/\/[^\s/?#@:"]{0,256}:)[^\s/?#@"]{1,512}(?=@)/g;

/** The secrets that skills name, as they are when a run is claimed: from the folder of keys, or else the environment. */
export class Secrets {
  private readonly values = new Map<string, string>();
  private readonly hidden: (text: string) => string;

  constructor(
    private readonly env: Env,
    dir: string | undefined,
    named: readonly string[],
    /** Secrets that have no name, and are only hidden. */
    unnamed: readonly string[] = [],
  ) {
    const all = [...unnamed];
    for (const name of [...named, ...KEY_NAMES, ...WAKELINE_SECRETS]) {
      const found = [readKeyFile(dir, name), env[name]].filter((value) => !!value?.trim()) as string[];
      if (found[0]) this.values.set(name, found[0]);
      all.push(
        ...found.map((value) => value.trim()).filter(({ length }) => length >= MIN_KEY_CHARS || named.includes(name)),
      );
    }
    // A program may print only a part of a certificate or the like.
    const lines = all.flatMap((value) => value.split(/\r?\n/)).filter(({ length }) => length >= 2 * MIN_KEY_CHARS);
    this.hidden = withoutSecrets([...all, ...lines], '[secret]');
  }

  has(name: string): boolean {
    return this.values.has(name);
  }

  pick(names: readonly string[] = []): Record<string, string> {
    return Object.fromEntries([...this.values].filter(([name]) => names.includes(name)));
  }

  /** A program gets the worker's environment without Wakeline's own settings, and only the secrets that it names. */
  environment(names: readonly string[] | undefined): Env {
    const plain = Object.entries(this.env).filter(([name]) => !name.startsWith('WAKELINE_') && !this.has(name));
    return { ...Object.fromEntries(plain), ...this.pick(names) };
  }

  /** It stays JSON, also where a number is a secret. */
  redactJson(value: unknown, write: (value: unknown) => string | undefined = JSON.stringify): string | undefined {
    const text = write(value);
    if (text === undefined || this.redact(text) === text) return text;
    return JSON.stringify(JSON.parse(text), (_, part: unknown) => {
      if (isObject(part))
        return Object.fromEntries(Object.entries(part).map(([key, field]) => [this.redact(key), field]));
      const written = typeof part === 'string' || typeof part === 'number' ? String(part) : '';
      return this.redact(written) === written ? part : this.redact(written);
    });
  }

  redact(text: string): string {
    const hidden = this.hidden(text);
    return hidden.includes('://') ? hidden.replace(URL_PASSWORD, '[secret]') : hidden;
  }
}

/** The text of a file in the folder of keys. Nothing if it is missing or blank. */
export function readKeyFile(dir: string | undefined, name: string): string | undefined {
  if (!dir) return undefined;
  try {
    const text = decodeText(readFileSync(join(dir, name)));
    return text.trim() ? text.replace(/\r?\n$/, '') : undefined;
  } catch {
    return undefined;
  }
}
