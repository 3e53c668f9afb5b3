import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, WakelineError } from '@wakeline/domain';
import { isSupportedNats, MIN_NATS_VERSION } from '@wakeline/log';
import { outputOf } from '@wakeline/process';
import envPaths from 'env-paths';
import { debianRelease, unpackDebian } from './debian.js';
import { downloadRelease, RELEASE } from './nats-release.js';

/** The first Debian release whose nats-server is new enough. */
const DEBIAN_RELEASE = 'forky';

export interface NatsBinary {
  path: string;
  version: string;
}

export interface Source {
  name: string;
  /** Puts nats-server somewhere in the folder, and returns its path. */
  get(into: string): Promise<string>;
}

function cacheFolder(): string {
  return resolve(process.env.WAKELINE_CACHE || envPaths('wakeline', { suffix: '' }).cache);
}

async function inspect(path: string): Promise<NatsBinary | undefined> {
  const stdout = await outputOf([path, '--version'], { timeoutMs: 10_000 }).catch(() => '');
  const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  return version ? { path, version } : undefined;
}

async function natsSources(progress: (message: string) => void): Promise<Source[]> {
  const fromDebian: Source = {
    name: `Debian's signed packages (${DEBIAN_RELEASE})`,
    async get(into) {
      await unpackDebian({ name: 'nats-server', release: DEBIAN_RELEASE }, into);
      return join(into, 'usr/sbin/nats-server');
    },
  };
  const base = process.env.WAKELINE_NATS_RELEASES_URL || undefined;
  const fromMakers: Source = {
    name: `its makers' release ${RELEASE}`,
    get: (into) => downloadRelease(into, progress, base),
  };
  return (await debianRelease()) ? [fromDebian, fromMakers] : [fromMakers];
}

/** A nats-server that is new enough, from PATH or the cache. Failing that, it fetches one into the cache. */
export async function findNats(progress: (message: string) => void, sources?: Source[]): Promise<NatsBinary> {
  const installed = await inspect('nats-server');
  if (installed && isSupportedNats(installed.version)) return installed;
  const path = join(cacheFolder(), `nats-server-${process.platform}-${process.arch}`);
  const cached = await inspect(path);
  if (cached && isSupportedNats(cached.version)) return cached;

  const failures: string[] = [];
  for (const source of sources ?? (await natsSources(progress))) {
    progress(`getting nats-server from ${source.name}…`);
    try {
      const binary = await install(source, path);
      progress(`nats-server ${binary.version} is kept in ${dirname(path)}`);
      return binary;
    } catch (error) {
      failures.push(`  ${source.name}: ${messageOf(error)}`);
    }
  }
  const tooOld = installed ?? cached;
  const problem = tooOld
    ? `nats-server ${tooOld.version} is too old, and no newer one could be fetched`
    : 'No nats-server was found, and none could be fetched';
  const remedy =
    `Put nats-server ${MIN_NATS_VERSION} or later on PATH (https://nats.io/download, or \`brew install nats-server\`), ` +
    'or set WAKELINE_NATS_URL';
  throw new WakelineError('unavailable', `${problem}:\n${failures.join('\n')}\n${remedy}`);
}

async function install(source: Source, path: string): Promise<NatsBinary> {
  await mkdir(dirname(path), { recursive: true });
  const work = await mkdtemp(join(dirname(path), 'download-'));
  try {
    const binary = await inspect(await source.get(work));
    if (!binary) throw new Error('what it gave does not run here');
    if (!isSupportedNats(binary.version)) throw new Error(`it gave version ${binary.version}, which is too old`);
    // In one step, so that a second process never finds half a file.
    await rename(binary.path, path);
    return { ...binary, path };
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
