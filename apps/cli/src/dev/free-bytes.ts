import { statfs } from 'node:fs/promises';

/** Returns how many more bytes a user who is not root can write to the disk that holds a folder. */
export async function readFreeBytes(dir: string): Promise<number> {
  const { bavail: availableBlocks, bsize: blockSize } = await statfs(dir);
  return availableBlocks * blockSize;
}
