import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { readFreeBytes } from './free-bytes.js';

/** A restart is worthwhile once it gains this much room. */
const MIN_GAIN_BYTES = 4 * 1024 * 1024;

/**
 * Detects when the nats-server of `wakeline dev` needs a restart to use its disk again, after that disk was full.
 * After one failed write, nats-server accepts no more writes. It also works out its storage limit only when it starts,
 * from the room that the disk has then.
 */
export class DiskWatch {
  private hasFailedWrite = false;
  private isAtLimit = false;

  private constructor(
    private readonly dataDir: string,
    private readonly capacityAtStart: number,
  ) {}

  /** Must be called just before the server starts. */
  static async create(dataDir: string): Promise<DiskWatch> {
    return new DiskWatch(dataDir, await measureCapacity(dataDir));
  }

  /** Takes note of a line of the server's error output. */
  recordErrorLine(line: string): { isAboutFullDisk: boolean } {
    const isFailedWrite = /write error|no space left/i.test(line);
    const isAtLimit = /resource limits exceeded/.test(line);
    this.hasFailedWrite ||= isFailedWrite;
    this.isAtLimit ||= isAtLimit;
    return { isAboutFullDisk: isFailedWrite || isAtLimit };
  }

  async needsRestart(): Promise<boolean> {
    if (this.hasFailedWrite) return (await readFreeBytes(this.dataDir)) >= MIN_GAIN_BYTES;
    if (this.isAtLimit) return (await measureCapacity(this.dataDir)) >= this.capacityAtStart + MIN_GAIN_BYTES;
    return false;
  }
}

/** Returns the size that the log could grow to: its present size plus the disk's free bytes. */
async function measureCapacity(dataDir: string): Promise<number> {
  const logDir = join(dataDir, 'log');
  let bytes = await readFreeBytes(dataDir);
  // The folder is missing before the first start, and the server may remove a file at any moment.
  const files = await readdir(logDir, { recursive: true }).catch(() => []);
  for (const file of files) {
    const stats = await stat(join(logDir, file)).catch(() => undefined);
    bytes += stats?.size ?? 0;
  }
  return bytes;
}
