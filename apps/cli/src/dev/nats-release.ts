import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';
import { outboundFetch } from '@wakeline/runtime';

export const RELEASE = 'v2.15.1';
const RELEASES_URL = 'https://github.com/nats-io/nats-server/releases/download';
const ARCHITECTURES: Record<string, string> = { x64: 'amd64', arm: 'arm7', ia32: '386', ppc64: 'ppc64le' };
const DOWNLOAD_MS = 300_000;

/** Downloads the makers' build into a folder, checks it against their checksums, and returns the program's path. */
export async function downloadRelease(
  into: string,
  progress: (message: string) => void,
  base = RELEASES_URL,
): Promise<string> {
  const name = `nats-server-${RELEASE}-${process.platform}-${ARCHITECTURES[process.arch] ?? process.arch}`;
  const file = `${name}.tar.gz`;
  const folder = `${base.replace(/\/+$/, '')}/${RELEASE}`;
  const sums = (await download(`${folder}/SHA256SUMS`)).toString().split('\n');
  const expected = sums.map((line) => line.trim().split(/\s+\*?/)).find(([, listed]) => listed === file)?.[0];
  if (!expected) throw new Error(`the release has no ${file}`);
  const archive = await download(`${folder}/${file}`, progress);
  if (createHash('sha256').update(archive).digest('hex') !== expected)
    throw new Error(`${file} does not match its checksum`);
  await writeFile(join(into, file), archive);
  await outputOf(['tar', '-xzf', file, `${name}/nats-server`], { cwd: into });
  return join(into, name, 'nats-server');
}

async function download(url: string, progress?: (message: string) => void): Promise<Buffer> {
  const response = await outboundFetch(url, { signal: AbortSignal.timeout(DOWNLOAD_MS) }).catch((error: Error) => {
    throw new Error(`can't reach ${new URL(url).host}: ${messageOf(error.cause ?? error)}`);
  });
  if (!response.ok || !response.body) throw new Error(`${url} answered HTTP ${response.status}`);
  const total = Number(response.headers.get('content-length'));
  const chunks: Uint8Array[] = [];
  let [bytes, quarters] = [0, 0];
  for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    bytes += chunk.length;
    const reached = total > 0 ? Math.floor((4 * bytes) / total) : 0;
    if (reached > quarters) progress?.(`  ${25 * (quarters = reached)}% of ${(total / 2 ** 20).toFixed(1)} MiB`);
  }
  return Buffer.concat(chunks);
}
