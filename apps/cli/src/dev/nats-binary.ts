import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, WakelineError } from '@wakeline/domain';
import { isSupportedNats, MIN_NATS_VERSION } from '@wakeline/log';
import { outputOf } from '@wakeline/process';
import envPaths from 'env-paths';
import { debianRelease, unpackDebian } from './debian.js';
import { downloadRelease, NATS_RELEASE } from './nats-release.js';

/** The first Debian release whose nats-server is new enough. */
const DEBIAN_RELEASE = 'forky';
const VERSION_CHECK_TIMEOUT_MS = 10_000;

export interface NatsBinary {
  path: string;
  version: string;
}

/** A place to download nats-server from. */
export interface NatsSource {
  name: string;
  /** Puts nats-server somewhere in the folder, and returns its path. */
  download(targetDir: string): Promise<string>;
}

/**
 * Returns a nats-server program that is new enough, from PATH or from Wakeline's cache. If there is none, it downloads
 * one into the cache, from the first source that works.
 */
export async function findNats(onProgress: (message: string) => void, sources?: NatsSource[]): Promise<NatsBinary> {
  const onPath = await inspectBinary('nats-server');
  if (onPath && isSupportedNats(onPath.version)) return onPath;

  const cachePath = join(cacheFolder(), `nats-server-${process.platform}-${process.arch}`);
  const cached = await inspectBinary(cachePath);
  if (cached && isSupportedNats(cached.version)) return cached;

  const failures: string[] = [];
  for (const source of sources ?? (await listDefaultSources(onProgress))) {
    onProgress(`getting nats-server from ${source.name}…`);
    try {
      const binary = await installFrom(source, cachePath);
      onProgress(`nats-server ${binary.version} is kept in ${dirname(cachePath)}`);
      return binary;
    } catch (error) {
      failures.push(`  ${source.name}: ${messageOf(error)}`);
    }
  }
  throw noNatsError(onPath ?? cached, failures);
}

function cacheFolder(): string {
  return resolve(process.env.WAKELINE_CACHE || envPaths('wakeline', { suffix: '' }).cache);
}

/** Returns `undefined` if the program is missing or does not run. */
async function inspectBinary(path: string): Promise<NatsBinary | undefined> {
  const stdout = await outputOf([path, '--version'], { timeoutMs: VERSION_CHECK_TIMEOUT_MS }).catch(() => '');
  const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  return version ? { path, version } : undefined;
}

async function listDefaultSources(onProgress: (message: string) => void): Promise<NatsSource[]> {
  const debianPackage: NatsSource = {
    name: `Debian's signed packages (${DEBIAN_RELEASE})`,
    async download(targetDir) {
      await unpackDebian({ name: 'nats-server', release: DEBIAN_RELEASE }, targetDir);
      return join(targetDir, 'usr/sbin/nats-server');
    },
  };
  const releasesUrl = process.env.WAKELINE_NATS_RELEASES_URL || undefined;
  const officialRelease: NatsSource = {
    name: `its makers' release ${NATS_RELEASE}`,
    download: (targetDir) => downloadRelease(targetDir, onProgress, releasesUrl),
  };

  const isOnDebian = (await debianRelease()) !== undefined;
  return isOnDebian ? [debianPackage, officialRelease] : [officialRelease];
}

async function installFrom(source: NatsSource, path: string): Promise<NatsBinary> {
  await mkdir(dirname(path), { recursive: true });
  const downloadDir = await mkdtemp(join(dirname(path), 'download-'));
  try {
    const downloadedPath = await source.download(downloadDir);
    const binary = await inspectBinary(downloadedPath);
    if (!binary) throw new Error('the downloaded program does not run on this machine');
    if (!isSupportedNats(binary.version)) throw new Error(`it gave version ${binary.version}, which is too old`);

    // A rename is atomic, so a second process never finds half a file.
    await rename(binary.path, path);
    return { ...binary, path };
  } finally {
    await rm(downloadDir, { recursive: true, force: true });
  }
}

function noNatsError(outdated: NatsBinary | undefined, failures: string[]): WakelineError {
  const problem = outdated
    ? `nats-server ${outdated.version} is too old, and no newer one could be fetched`
    : 'No nats-server was found, and none could be fetched';
  const remedy =
    `Put nats-server ${MIN_NATS_VERSION} or later on PATH (https://nats.io/download, or \`brew install nats-server\`), ` +
    'or set WAKELINE_NATS_URL';
  return new WakelineError('unavailable', `${problem}:\n${failures.join('\n')}\n${remedy}`);
}
