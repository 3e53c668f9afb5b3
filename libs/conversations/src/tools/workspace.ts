import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { lstat, mkdir, open, readdir, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { quote } from '@wakeline/domain';
import { sha256 } from '@wakeline/worker';

const READ_BYTES = 48 * 1024;
const LISTED = 1000;
const PLAINLY: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  EISDIR: 'it is a folder',
  ENOTDIR: 'a part of it is no folder',
  EEXIST: 'a part of it is no folder',
};

/** One conversation's folder. No path leads out of it: not by `..`, from the root, or through a link. */
export class Workspace {
  readonly dir: string;

  constructor(all: string, conversation: string) {
    // Two ids that differ only in case are one folder on some disks.
    const apart = /[A-Z]/.test(conversation) ? `.${sha256(conversation).slice(0, 8)}` : '';
    this.dir = resolve(all, conversation + apart);
  }

  async make(): Promise<string> {
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    return realpath(this.dir);
  }

  remove(): Promise<void> {
    return rm(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  list(path: string): Promise<string> {
    return this.at(path, async (folder) => {
      const entries = await readdir(folder, { withFileTypes: true });
      const names = entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : '')).sort();
      const more = names.length > LISTED ? [`[and ${names.length - LISTED} more]`] : [];
      return [...names.slice(0, LISTED), ...more].join('\n') || '[It is empty]';
    });
  }

  read(path: string, offset: number): Promise<string> {
    return this.at(path, async (place) => {
      // Opening a pipe would otherwise wait for its writer.
      const file = await open(place, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      try {
        const stats = await file.stat();
        if (!stats.isFile()) throw new Error(stats.isDirectory() ? 'it is a folder' : 'it is no plain file');
        if (stats.nlink > 1) throw new Error('it is a hard link, which may be to a file outside the workspace');
        const head = (await file.read(Buffer.alloc(2), 0, 2, 0)).buffer;
        const wide = { fffe: 'utf-16le', feff: 'utf-16be' }[head.toString('hex')];
        const { buffer, bytesRead } = await file.read(Buffer.alloc(READ_BYTES), 0, READ_BYTES, offset);
        const more = offset + bytesRead < stats.size;
        const text = new TextDecoder(wide).decode(buffer.subarray(0, bytesRead), { stream: more });
        if (text.includes('\0')) throw new Error('it is not text');
        // The next part begins a little early, so that a character that this one cut in two is whole there.
        return more ? `${text}\n[It has ${stats.size} bytes. Go on at offset ${offset + bytesRead - 4}]` : text;
      } finally {
        await file.close();
      }
    });
  }

  /** Whole or not at all. A rename also replaces a hard link, where a write would go through it. */
  write(path: string, content: string): Promise<string> {
    return this.at(path, async (place) => {
      const before = await lstat(place).catch(() => undefined);
      if (before?.isDirectory()) throw new Error('it is a folder');
      await mkdir(dirname(place), { recursive: true });
      const partial = join(dirname(place), `.${randomUUID()}.partial`);
      try {
        await writeFile(partial, content, { flag: 'wx', flush: true, mode: before?.mode });
        await rename(partial, place);
      } finally {
        await rm(partial, { force: true });
      }
      return `Wrote ${Buffer.byteLength(content)} bytes to ${path}`;
    });
  }

  /** The system's own errors would name this machine's paths. */
  private async at(path: string, work: (place: string) => Promise<string>): Promise<string> {
    try {
      return await work(await this.placeOf(path));
    } catch (cause) {
      const { code, message } = cause as NodeJS.ErrnoException;
      throw new Error(`${quote(path)} can't be used: ${code ? (PLAINLY[code] ?? code) : message}`, { cause });
    }
  }

  /** Each part of the path that exists is followed to where it really is, and that must be inside. */
  private async placeOf(path: string): Promise<string> {
    const root = await this.make();
    const outside = new Error('it is outside the workspace');
    if (isAbsolute(path)) throw outside;
    if (path.includes('\0')) throw new Error('it holds a NUL');
    let place = root;
    for (const part of path.split('/')) {
      place = join(place, part);
      if ((await lstat(place).catch(() => undefined))?.isSymbolicLink())
        place = await realpath(place).catch(() => Promise.reject(outside));
      if (place !== root && !place.startsWith(root + sep)) throw outside;
    }
    return place;
  }
}
