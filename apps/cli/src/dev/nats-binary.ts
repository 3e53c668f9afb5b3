import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, WakelineError } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';
import envPaths from 'env-paths';
import { debianRelease, unpackDebian } from './debian.js';
import { downloadRelease, RELEASE } from './nats-release.js';

export interface NatsBinary {
  path: string;
  version: string;
  /** From 2.10 on, it can write each message to disk before it acknowledges it. */
  syncs: boolean;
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
  const [version, major, minor] = /(\d+)\.(\d+)\.\d+/.exec(stdout) ?? [];
  const number = Number(major) * 1000 + Number(minor);
  return version && number >= 2009 ? { path, version, syncs: number >= 2010 } : undefined;
}

async function natsSources(progress: (message: string) => void): Promise<Source[]> {
  const fromDebian = (release: string): Source => ({
    name: `Debian's signed packages (${release})`,
    get: (into) => unpackDebian({ name: 'nats-server', release }, into).then(() => join(into, 'usr/sbin/nats-server')),
  });
  const base = process.env.WAKELINE_NATS_RELEASES_URL || undefined;
  return [
    ...((await debianRelease()) ? ['forky', 'trixie'].map(fromDebian) : []),
    { name: `its makers' release ${RELEASE}`, get: (into) => downloadRelease(into, progress, base) },
  ];
}

/** A nats-server from PATH or the cache. Failing that it gets one, once; failing that it settles for 2.9. */
export async function findNats(progress: (message: string) => void, sources?: Source[]): Promise<NatsBinary> {
  const installed = await inspect('nats-server');
  if (installed?.syncs) return installed;
  const path = join(cacheFolder(), `nats-server-${process.platform}-${process.arch}`);
  const cached = await inspect(path);
  if (cached?.syncs) return cached;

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
  const remedy = 'Put nats-server 2.10 or later on PATH (https://nats.io/download, or `brew install nats-server`)';
  if (!installed) {
    const detail = `No nats-server was found, and none could be fetched:\n${failures.join('\n')}\n${remedy}, or set WAKELINE_NATS_URL`;
    throw new WakelineError('unavailable', detail);
  }
  progress(`warning: nats-server ${installed.version} can lose acknowledged events when the power fails. ${remedy}`);
  return installed;
}

async function install(source: Source, path: string): Promise<NatsBinary> {
  await mkdir(dirname(path), { recursive: true });
  const work = await mkdtemp(join(dirname(path), 'download-'));
  try {
    const binary = await inspect(await source.get(work));
    if (!binary?.syncs) throw new Error('what it gave is too old, or does not run here');
    // In one step, so that a second process never finds half a file.
    await rename(binary.path, path);
    return { ...binary, path };
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
