import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isObject } from '@wakeline/domain';
import { decodeText } from '@wakeline/sdk';
import { KEY_NAMES } from './keys.js';
import { MIN_KEY_CHARS, createRedactor } from './redactor.js';

type Environment = Record<string, string | undefined>;

/** The options of a `Worker` that say where its secrets are. */
export interface SecretOptions {
  /** Where keys, providers' addresses and programs' environment come from. `process.env` by default. */
  env?: Record<string, string | undefined> | undefined;
  /** A folder of key files, which the worker watches for changes. */
  secretsDir?: string | undefined;
}

const WAKELINE_SECRET_NAMES = ['WAKELINE_TOKEN', 'WAKELINE_NATS_PASSWORD'];
const REDACTED = '[secret]';
/** One line of a secret that has several lines is redacted by itself too, if the line is at least this long. */
const MIN_SECRET_LINE_CHARS = 16;
/** The password in a URL such as `https://user:password@host`. */
const URL_PASSWORD = /(?<=:\/\/[^\s/?#@:"]{0,256}:)[^\s/?#@"]{1,512}(?=@)/g;

/**
 * A worker's secrets, as they are when this object is created, such as when a run is claimed. It gives a program only
 * the secrets that the program names, and redacts all secrets from any text that is to be stored or shown.
 *
 * A secret's value comes from its file in the folder of keys, or else from the environment. Providers' keys and
 * Wakeline's own credentials always count as secrets.
 */
export class Secrets {
  private readonly valuesByName = new Map<string, string>();
  private readonly redactKnownSecrets: (text: string) => string;

  constructor(
    private readonly env: Environment,
    secretsDir: string | undefined,
    /** The names of the secrets that skills, tools or servers have declared. */
    declaredNames: readonly string[],
    /** The values of secrets that have no name. They are redacted, and given to no program. */
    unnamedValues: readonly string[] = [],
  ) {
    const toRedact = [...unnamedValues];
    for (const name of [...declaredNames, ...KEY_NAMES, ...WAKELINE_SECRET_NAMES]) {
      // If both the file and the variable are set, the file's value is used, and both values are redacted.
      const values = [readKeyFile(secretsDir, name), env[name]].filter(isNotBlank);
      if (values[0]) this.valuesByName.set(name, values[0]);

      for (const value of values) {
        // A short key that nobody declared is probably a placeholder, which must not be cut out of a step's output.
        const trimmed = value.trim();
        if (trimmed.length >= MIN_KEY_CHARS || declaredNames.includes(name)) toRedact.push(trimmed);
      }
    }

    // A program may print only some lines of a certificate or the like.
    const lines = toRedact.flatMap((value) => value.split(/\r?\n/));
    const longLines = lines.filter((line) => line.length >= MIN_SECRET_LINE_CHARS);
    this.redactKnownSecrets = createRedactor([...toRedact, ...longLines], REDACTED);
  }

  has(name: string): boolean {
    return this.valuesByName.has(name);
  }

  /** The values of these secrets, by name. A secret that has no value is left out. */
  pick(names: readonly string[] = []): Record<string, string> {
    const picked = [...this.valuesByName].filter(([name]) => names.includes(name));
    return Object.fromEntries(picked);
  }

  /**
   * A program's environment: the worker's own, without Wakeline's settings, and with only the secrets in `secretNames`.
   * With no list, or an empty one, the program gets no secret.
   */
  programEnvironment(secretNames: readonly string[] | undefined): Environment {
    const publicVariables = Object.entries(this.env).filter(
      ([name]) => !name.startsWith('WAKELINE_') && !this.has(name),
    );
    return { ...Object.fromEntries(publicVariables), ...this.pick(secretNames) };
  }

  /** Replaces every known secret in a text, and the password of every URL. */
  redact(text: string): string {
    const redacted = this.redactKnownSecrets(text);
    return redacted.includes('://') ? redacted.replace(URL_PASSWORD, REDACTED) : redacted;
  }

  /** Writes a value as JSON without its secrets. The result is still valid JSON, even where a secret was a number. */
  redactJson(value: unknown, stringify: (value: unknown) => string | undefined = JSON.stringify): string | undefined {
    const json = stringify(value);
    if (json === undefined || this.redact(json) === json) return json;
    return JSON.stringify(JSON.parse(json), (_key, part: unknown) => this.redactJsonPart(part));
  }

  /** Redacts a string, a number, or an object's keys. `JSON.stringify` then visits the object's values. */
  private redactJsonPart(part: unknown): unknown {
    if (isObject(part)) {
      const entries = Object.entries(part).map(([key, field]) => [this.redact(key), field]);
      return Object.fromEntries(entries);
    }

    const text = typeof part === 'string' || typeof part === 'number' ? String(part) : '';
    const redacted = this.redact(text);
    return redacted === text ? part : redacted;
  }
}

/** The text of a file in the folder of keys, without its last newline. A missing, unreadable or blank file has none. */
export function readKeyFile(secretsDir: string | undefined, name: string): string | undefined {
  if (!secretsDir) return undefined;
  try {
    const text = decodeText(readFileSync(join(secretsDir, name)));
    return isNotBlank(text) ? text.replace(/\r?\n$/, '') : undefined;
  } catch {
    return undefined;
  }
}

function isNotBlank(value: string | undefined): value is string {
  return Boolean(value?.trim());
}
