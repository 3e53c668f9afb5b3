import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeKey, whyKeyIsInvalid, KEY_NAMES, MAX_KEY_BYTES, createRedactor, type KeyName } from '@wakeline/worker';

export interface Key {
  name: KeyName;
  value: string;
  isFromFile: boolean;
  /** Why the key can't be used, as the end of a sentence: "is not a regular file". */
  problem: string | undefined;
}

const POLL_MS = 500;
const MAX_REMEMBERED_SECRETS = 256;

/**
 * Reads a worker's API keys for model providers, and redacts them from error messages. A key comes from the file of its
 * name, which may change at any time, or else from the environment variable of that name.
 */
export class Keyring {
  /**
   * The secrets to redact, oldest first. Replaced keys stay here, because a turn that began before a rotation can still
   * get an error that quotes the old key.
   */
  private readonly secrets = new Set<string>();
  private readonly pollTimers: NodeJS.Timeout[] = [];

  constructor(
    private readonly env: Record<string, string | undefined>,
    private readonly secretsDir: string | undefined,
  ) {}

  get(name: KeyName): Key | undefined {
    // The variable is read even when a file overrides it, so that its value is redacted too.
    const variable = this.env[name]?.trim();
    const keyFromVariable = variable ? this.recordKey({ name, value: variable, isFromFile: false }) : undefined;
    return this.readKeyFile(name) ?? keyFromVariable;
  }

  /** Adds a secret for `redact` to remove. */
  addSecret(secret: string): void {
    // Deleting first moves a known secret to the end, so that a key in use is never the one to be forgotten.
    this.secrets.delete(secret);
    this.secrets.add(secret);

    const [oldest = ''] = this.secrets;
    if (this.secrets.size > MAX_REMEMBERED_SECRETS) this.secrets.delete(oldest);
  }

  redact(text: string): string {
    return this.createRedactor()(text);
  }

  /** Returns a function that redacts the secrets that are known now. */
  createRedactor(): (text: string) => string {
    // Reading a key adds its current value to the secrets.
    for (const name of KEY_NAMES) this.get(name);

    return createRedactor([...this.secrets], '[key]');
  }

  /**
   * Calls `onChange` when a key file changes. This polls, because `fs.watch` can't wait for a folder to appear, loses a
   * folder that is replaced, and reports nothing on some mounts.
   */
  watch(onChange: () => void): void {
    if (this.secretsDir === undefined) return;

    const readAllFiles = (): string => JSON.stringify(KEY_NAMES.map((name) => this.readKeyFile(name)));
    let previous = readAllFiles();
    const poll = (): void => {
      const current = readAllFiles();
      if (current === previous) return;
      previous = current;
      onChange();
    };
    this.pollTimers.push(setInterval(poll, POLL_MS).unref());
  }

  close(): void {
    for (const timer of this.pollTimers.splice(0)) clearInterval(timer);
  }

  private readKeyFile(name: KeyName): Key | undefined {
    if (this.secretsDir === undefined) return undefined;

    const path = join(this.secretsDir, name);
    const unusableKey = (problem: string): Key => ({ name, value: '', isFromFile: true, problem });
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats) return undefined;
      if (!stats.isFile()) return unusableKey('is not a regular file');
      if (stats.size > MAX_KEY_BYTES) return unusableKey('is longer than 16 KiB');

      const value = decodeKey(readFileSync(path));
      return value ? this.recordKey({ name, value, isFromFile: true }) : undefined;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      return code === 'ENOENT' ? undefined : unusableKey(`can't be read (${code})`);
    }
  }

  /** Validates a key that was just read, and adds a valid key to the secrets. */
  private recordKey(key: Omit<Key, 'problem'>): Key {
    const problem = whyKeyIsInvalid(key.value);
    if (!problem) this.addSecret(key.value);
    return { ...key, problem };
  }
}
