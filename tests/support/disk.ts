import { closeSync, openSync, readdirSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Child } from './child.js';
import { tempDir } from './scope.js';

/** The files under a folder that contain the marker. Gzipped files are searched unpacked. */
export function filesWith(marker: string, dir: string): string[] {
  return readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => (path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path)).includes(marker));
}

/**
 * A real file system that is small enough to fill. It needs Linux, and no privilege. It is mounted in a mount namespace
 * that ends with a helper process, and is reached through that process's `/proc/PID/root`.
 */
export class SmallDisk {
  private constructor(readonly dir: string) {}

  static async mount(mebibytes: number): Promise<SmallDisk> {
    const mountPoint = tempDir();
    const script = `mount -t tmpfs -o size=${mebibytes}m tmpfs "$0" && echo mounted && exec sleep 86400`;
    const holder = new Child('unshare', ['--map-root-user', '--mount', 'sh', '-c', script, mountPoint]);
    await holder.prints(/mounted/);
    return new SmallDisk(`/proc/${holder.process.pid}/root${mountPoint}`);
  }

  /** Writes a file until the disk has no space left. */
  fill(): void {
    const file = openSync(join(this.dir, 'filler'), 'a');
    const block = Buffer.alloc(1024 * 1024);
    try {
      for (;;) writeSync(file, block);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
    } finally {
      closeSync(file);
    }
  }

  /** Undoes `fill`. */
  makeRoom(): void {
    rmSync(join(this.dir, 'filler'), { force: true });
  }
}

/**
 * Whether the shipped probe finds a nats-server stuck. The probe runs on BusyBox's programs, as it does in NATS's
 * image.
 */
export async function isStuck(monitorPort: number, disk: SmallDisk): Promise<boolean> {
  const programs = tempDir();
  const install = await new Child('busybox', ['--install', '-s', programs]).result();
  if (install.code !== 0) throw new Error(`This needs busybox: ${install.stderr}`);
  const probe = new Child('sh', ['k8s/base/nats/stuck.sh', monitorPort, disk.dir], { env: { PATH: programs } });
  const { code, stderr } = await probe.result();
  if (stderr) throw new Error(`The probe failed: ${stderr}`);
  return code === 0;
}
