import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';
import { outboundFetch } from '@wakeline/worker';

export const NATS_RELEASE = 'v2.15.1';
const RELEASES_URL = 'https://github.com/nats-io/nats-server/releases/download';
/** The release's name for each architecture that Node names differently. */
const ARCHITECTURES: Record<string, string> = { x64: 'amd64', arm: 'arm7', ia32: '386', ppc64: 'ppc64le' };
const DOWNLOAD_TIMEOUT_MS = 300_000;
const PROGRESS_STEP_PERCENT = 25;
const MIB = 2 ** 20;

/**
 * The SHA-256 of each platform's archive, as in the release's SHA256SUMS. The sums are pinned here, because whoever can
 * replace an archive can also replace the sums beside it. Change them together with the release.
 */
const PINNED_SUMS: Record<string, string> = {
  'darwin-amd64': '3cba5976a4fbd022669d3401cab4147faeb2b4c079712c882edb9ae4e52feb06',
  'darwin-arm64': 'ed0fe39222ec2e317c4d0e1a9cdc16c63ec523d94f9355d24a902a4db2655ffd',
  'linux-386': '9fde80807787a77e25d0143b0835b8a7de8b735e9ebe01fcbcf0205e00f7f06b',
  'linux-amd64': 'bf5edc7b1ce98e885c368cb43a886eb148dc5d0551d99f3cf6141fb5e1954c70',
  'linux-arm64': 'e2fbab4cad7d3c76e3052eb959570393c9d73ba756b70bf8e9eea61e9ae6d49c',
  'linux-arm7': 'ddac3887f9b0e17d657d1124bfd648d2f3d98b8b12a0918a0443eff079d2c238',
  'linux-loong64': 'c0875670e7a5fda318e4114cd549b39c77f3294ebb32f90f78c6e7c83635d8d9',
  'linux-ppc64le': '4918414d24b16c30e71352e362b2d89e9e47c557514cefb5d4c6f2523cfee73d',
  'linux-s390x': '478644ef83c46f585f9714b05201b5596e718cdd55ef295fb31abef6a71b4646',
};

/**
 * Downloads the official build of nats-server for this platform into a folder, checks it against its pinned checksum,
 * and returns the program's path.
 */
export async function downloadRelease(
  targetDir: string,
  onProgress: (message: string) => void,
  releasesUrl = RELEASES_URL,
  sums = PINNED_SUMS,
): Promise<string> {
  const platform = `${process.platform}-${ARCHITECTURES[process.arch] ?? process.arch}`;
  const expectedSum = sums[platform];
  if (!expectedSum) throw new Error(`Wakeline has no checksum for ${platform}, so it can't check a download`);

  const folderName = `nats-server-${NATS_RELEASE}-${platform}`;
  const fileName = `${folderName}.tar.gz`;
  const baseUrl = releasesUrl.replace(/\/+$/, '');
  const archive = await download(`${baseUrl}/${NATS_RELEASE}/${fileName}`, onProgress);
  const sum = createHash('sha256').update(archive).digest('hex');
  if (sum !== expectedSum) throw new Error(`${fileName} does not match its checksum`);

  await writeFile(join(targetDir, fileName), archive);
  await outputOf(['tar', '-xzf', fileName, `${folderName}/nats-server`], { cwd: targetDir });
  return join(targetDir, folderName, 'nats-server');
}

async function download(url: string, onProgress: (message: string) => void): Promise<Buffer> {
  const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
  const response = await outboundFetch(url, { signal }).catch((error: Error) => {
    throw new Error(`can't reach ${new URL(url).host}: ${messageOf(error.cause ?? error)}`);
  });
  if (!response.ok || !response.body) throw new Error(`${url} answered HTTP ${response.status}`);

  const totalBytes = Number(response.headers.get('content-length'));
  const chunks: Uint8Array[] = [];
  let receivedBytes = 0;
  let reportedPercent = 0;
  for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    receivedBytes += chunk.length;

    const exactPercent = totalBytes > 0 ? (100 * receivedBytes) / totalBytes : 0;
    const percent = Math.floor(exactPercent / PROGRESS_STEP_PERCENT) * PROGRESS_STEP_PERCENT;
    if (percent > reportedPercent) {
      reportedPercent = percent;
      onProgress(`  ${percent}% of ${(totalBytes / MIB).toFixed(1)} MiB`);
    }
  }
  return Buffer.concat(chunks);
}
