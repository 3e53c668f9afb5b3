import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeKey, flawOfKey, KEY_NAMES, MAX_KEY_BYTES, withoutSecrets, type KeyName } from '@wakeline/worker';

export interface Key {
  name: KeyName;
  value: string;
  inFile: boolean;
  /** Why it can't be used. */
  flaw: string | undefined;
}

const POLL_MS = 500;
const REMEMBERED = 256;

/** The worker's keys: from files, which may change at any time, or else from its environment. */
export class Keyring {
  /** Oldest first. A turn that began before a rotation can still be told its old key in an error. */
  private readonly seen = new Set<string>();
  private readonly timers: NodeJS.Timeout[] = [];

  constructor(
    private readonly env: Record<string, string | undefined>,
    private readonly dir: string | undefined,
  ) {}

  get(name: KeyName): Key | undefined {
    const value = this.env[name]?.trim();
    const variable = value ? this.remember(name, value, false) : undefined;
    return this.readFile(name) ?? variable;
  }

  /** Has `redact` remove this secret too. */
  hide(secret: string): void {
    this.seen.delete(secret);
    this.seen.add(secret);
    const [oldest = ''] = this.seen;
    if (this.seen.size > REMEMBERED) this.seen.delete(oldest);
  }

  redact(text: string): string {
    for (const name of KEY_NAMES) this.get(name);
    return withoutSecrets([...this.seen], '[key]')(text);
  }

  /** Polls, because `fs.watch` can't wait for a folder, loses one that is replaced, and is deaf on some mounts. */
  watch(onChange: () => void): void {
    if (this.dir === undefined) return;
    const look = (): string => JSON.stringify(KEY_NAMES.map((name) => this.readFile(name)));
    let before = look();
    const poll = (): void => {
      const now = look();
      if (now === before) return;
      before = now;
      onChange();
    };
    this.timers.push(setInterval(poll, POLL_MS).unref());
  }

  close(): void {
    for (const timer of this.timers.splice(0)) clearInterval(timer);
  }

  private readFile(name: KeyName): Key | undefined {
    if (this.dir === undefined) return undefined;
    const path = join(this.dir, name);
    const flawed = (flaw: string): Key => ({ name, value: '', inFile: true, flaw });
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats) return undefined;
      if (!stats.isFile()) return flawed('is not a regular file');
      if (stats.size > MAX_KEY_BYTES) return flawed('is longer than 16 KiB');
      const value = decodeKey(readFileSync(path));
      return value ? this.remember(name, value, true) : undefined;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      return code === 'ENOENT' ? undefined : flawed(`can't be read (${code})`);
    }
  }

  private remember(name: KeyName, value: string, inFile: boolean): Key {
    const flaw = flawOfKey(value);
    if (!flaw) this.hide(value);
    return { name, value, inFile, flaw };
  }
}
