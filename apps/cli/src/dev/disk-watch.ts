import { readdir, stat, statfs } from 'node:fs/promises';
import { join } from 'node:path';

/** A restart is worth it once the disk has this much room to gain. */
const ROOM_BYTES = 4 * 1024 * 1024;

/**
 * Tells when nats-server needs a restart to make use of its disk again. After one failed write it takes no more, and it
 * works out how much it may store only when it starts, from the room that the disk has then.
 */
export class DiskWatch {
  private hasFailedWrite = false;
  private isAtLimit = false;

  private constructor(
    private readonly dataDir: string,
    private readonly capacityAtStart: number,
  ) {}

  static async begin(dataDir: string): Promise<DiskWatch> {
    return new DiskWatch(dataDir, await capacityOf(dataDir));
  }

  /** Takes a line of the server's log, and says whether it is about a lack of room. Lifecycle reports that in its own words. */
  read(line: string): boolean {
    const isFailedWrite = /write error|no space left/i.test(line);
    const isAtLimit = /resource limits exceeded/.test(line);
    this.hasFailedWrite ||= isFailedWrite;
    this.isAtLimit ||= isAtLimit;
    return isFailedWrite || isAtLimit;
  }

  async needsRestart(): Promise<boolean> {
    if (this.hasFailedWrite) return (await freeBytes(this.dataDir)) >= ROOM_BYTES;
    return this.isAtLimit && (await capacityOf(this.dataDir)) >= this.capacityAtStart + ROOM_BYTES;
  }
}

async function freeBytes(dir: string): Promise<number> {
  const { bavail, bsize } = await statfs(dir);
  return bavail * bsize;
}

/** What the log has, and what it could still take. */
async function capacityOf(dataDir: string): Promise<number> {
  const logDir = join(dataDir, 'log');
  let bytes = await freeBytes(dataDir);
  // The folder is missing before the first start, and the server removes files as it goes.
  for (const file of await readdir(logDir, { recursive: true }).catch(() => []))
    bytes += await stat(join(logDir, file)).then(
      ({ size }) => size,
      () => 0,
    );
  return bytes;
}
