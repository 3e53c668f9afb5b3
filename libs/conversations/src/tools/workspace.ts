import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { lstat, mkdir, open, readdir, realpath, rename, rm, writeFile, type FileHandle } from 'node:fs/promises';
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { quote } from '@wakeline/domain';
import { sha256 } from '@wakeline/worker';

/** @limit tools One `read_file`, which gives the offset to continue at. */
const MAX_READ_BYTES = 48 * 1024;
const MAX_BYTES_PER_CHARACTER = 4;
/** @limit tools The names that one `list_files` gives. */
const MAX_LISTED_ENTRIES = 1000;

const ENCODING_BY_BYTE_ORDER_MARK: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };
const REASON_BY_ERROR_CODE: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  EISDIR: 'it is a folder',
  ENOTDIR: 'a part of it is no folder',
  EEXIST: 'a part of it is no folder',
};

/**
 * The folder in which one conversation's model may list, read and write files. The paths come from the model, so none
 * may lead out of the folder, whether by `..`, as an absolute path, or through a link. Results and errors are text for
 * the model.
 */
export class Workspace {
  readonly dir: string;

  constructor(workspacesDir: string, conversationId: string) {
    // Two ids that differ only in case would be one folder on some disks, so an id with capitals gets a suffix.
    const suffix = /[A-Z]/.test(conversationId) ? `.${sha256(conversationId).slice(0, 8)}` : '';
    this.dir = resolve(workspacesDir, conversationId + suffix);
  }

  /** Creates the folder if it is missing, and returns its real path. */
  async ensureExists(): Promise<string> {
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    return realpath(this.dir);
  }

  remove(): Promise<void> {
    return rm(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  list(path: string): Promise<string> {
    return this.withRealPath(path, async (realPath) => {
      const entries = await readdir(realPath, { withFileTypes: true });
      const names = entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : '')).sort();

      const lines = names.slice(0, MAX_LISTED_ENTRIES);
      if (names.length > MAX_LISTED_ENTRIES) lines.push(`[and ${names.length - MAX_LISTED_ENTRIES} more]`);
      return lines.join('\n') || '[It is empty]';
    });
  }

  /** Reads a part of a text file, from an offset in bytes. If more follows, the result ends with the next offset. */
  read(path: string, offset: number): Promise<string> {
    return this.withRealPath(path, async (realPath) => {
      // Without O_NONBLOCK, opening a named pipe would wait for its writer.
      const file = await open(realPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      try {
        return await readTextPart(file, offset);
      } finally {
        await file.close();
      }
    });
  }

  /**
   * Writes a temporary file and renames it, so that the write is whole or not at all. A rename also replaces a hard
   * link, where a direct write would change the linked file.
   */
  write(path: string, content: string): Promise<string> {
    return this.withRealPath(path, async (realPath) => {
      const existing = await lstat(realPath).catch(() => undefined);
      if (existing?.isDirectory()) throw new Error('it is a folder');

      await mkdir(dirname(realPath), { recursive: true });
      const temporaryPath = join(dirname(realPath), `.${randomUUID()}.partial`);
      try {
        await writeFile(temporaryPath, content, { flag: 'wx', flush: true, mode: existing?.mode });
        await rename(temporaryPath, realPath);
      } finally {
        await rm(temporaryPath, { force: true });
      }
      return `Wrote ${Buffer.byteLength(content)} bytes to ${path}`;
    });
  }

  /**
   * Runs an operation on a path's real location. Errors are reworded, since the system's own would name this machine's
   * paths.
   */
  private async withRealPath(path: string, operation: (realPath: string) => Promise<string>): Promise<string> {
    try {
      const realPath = await this.resolveInside(path);
      return await operation(realPath);
    } catch (cause) {
      const { code, message } = cause as NodeJS.ErrnoException;
      const reason = code ? (REASON_BY_ERROR_CODE[code] ?? code) : message;
      throw new Error(`${quote(path)} can't be used: ${reason}`, { cause });
    }
  }

  /** Follows a path one segment at a time, through any symbolic links, and throws if any step leaves the workspace. */
  private async resolveInside(path: string): Promise<string> {
    const root = await this.ensureExists();
    const outsideError = new Error('it is outside the workspace');
    if (isAbsolute(path)) throw outsideError;
    if (path.includes('\0')) throw new Error('it holds a NUL');

    let current = root;
    for (const segment of path.split('/')) {
      current = join(current, segment);
      const stats = await lstat(current).catch(() => undefined);
      // A link that can't be followed may point outside, so it is refused too.
      if (stats?.isSymbolicLink()) current = await realpath(current).catch(() => Promise.reject(outsideError));
      if (current !== root && !current.startsWith(root + sep)) throw outsideError;
    }
    return current;
  }
}

async function readTextPart(file: FileHandle, offset: number): Promise<string> {
  const stats = await file.stat();
  if (!stats.isFile()) throw new Error(stats.isDirectory() ? 'it is a folder' : 'it is no plain file');
  if (stats.nlink > 1) throw new Error('it is a hard link, which may be to a file outside the workspace');

  const encoding = await detectEncoding(file);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_READ_BYTES), 0, MAX_READ_BYTES, offset);
  const hasMore = offset + bytesRead < stats.size;
  const text = new TextDecoder(encoding).decode(buffer.subarray(0, bytesRead), { stream: hasMore });
  if (text.includes('\0')) throw new Error('it is not text');
  if (!hasMore) return text;

  // The next part begins a little early, so that it has the whole of a character that this part cut in two.
  const nextOffset = offset + bytesRead - MAX_BYTES_PER_CHARACTER;
  return `${text}\n[It has ${stats.size} bytes. Go on at offset ${nextOffset}]`;
}

async function detectEncoding(file: FileHandle): Promise<string> {
  const { buffer: firstBytes } = await file.read(Buffer.alloc(2), 0, 2, 0);
  return ENCODING_BY_BYTE_ORDER_MARK[firstBytes.toString('hex')] ?? 'utf-8';
}
