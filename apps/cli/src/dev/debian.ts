// Fetches programs, such as nats-server, from Debian's signed packages, without root and without installing them.
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const APT_TIMEOUT_MS = 300_000;

export interface DebianPackage {
  name: string;
  /** The Debian release to take it from, which need not be this system's. */
  release: string;
  /** Whether to also unpack the packages that it depends on and that this system lacks. */
  withDependencies?: boolean;
}

/** An apt that keeps all its lists and downloads in a folder of its own. */
interface PrivateApt {
  sourcesFile: string;
  downloadsDir: string;
  run: (...args: string[]) => Promise<unknown>;
}

/** Downloads a package, verifies it with Debian's keyring, and unpacks it into a folder. Nothing else is changed. */
export async function unpackDebianPackage(
  { name, release, withDependencies }: DebianPackage,
  targetDir: string,
): Promise<void> {
  const aptDir = join(targetDir, 'apt');
  const apt = await createPrivateApt(aptDir);

  let lastError = "the machine's apt settings name no Debian mirror";
  for (const mirror of await listMirrors()) {
    try {
      await writeFile(apt.sourcesFile, `deb [signed-by=${KEYRING}] ${mirror} ${release} main\n`);
      await apt.run('update');
      if (withDependencies) await apt.run('install', '--download-only', '--no-install-recommends', '--yes', name);
      await apt.run('download', name);

      for (const file of await readdir(apt.downloadsDir)) {
        if (file.endsWith('.deb')) await outputOf(['dpkg-deb', '-x', join(apt.downloadsDir, file), targetDir]);
      }
      await rm(aptDir, { recursive: true });
      return;
    } catch (error) {
      lastError = messageOf(error).split('\n').at(-1) ?? lastError;
    }
  }
  throw new Error(lastError);
}

/** Returns this system's Debian release, such as `bookworm`, or `undefined` on any other system. */
export async function readDebianRelease(): Promise<string | undefined> {
  const osRelease = await readFile('/etc/os-release', 'utf8').catch(() => '');
  const isDebian = /^ID="?debian"?$/m.test(osRelease);
  if (!isDebian) return undefined;
  return /^VERSION_CODENAME="?(\w+)/m.exec(osRelease)?.[1] ?? 'sid';
}

/** Lists the mirrors in the machine's own apt settings. A mirror that isn't Debian's will fail the signature check. */
async function listMirrors(): Promise<string[]> {
  const format = '$(REPO_URI) $(RELEASE) $(COMPONENT)';
  const targets = await outputOf(['apt-get', 'indextargets', '--no-release-info', '--format', format]);
  const debianReleases = [await readDebianRelease(), 'oldstable', 'stable', 'testing', 'unstable', 'sid'];

  const mirrors = new Set<string>();
  for (const line of targets.split('\n')) {
    const [uri = '', release, component] = line.split(' ');
    if (debianReleases.includes(release) && component === 'main') mirrors.add(uri);
  }
  return [...mirrors];
}

async function createPrivateApt(dir: string): Promise<PrivateApt> {
  const listsDir = join(dir, 'lists');
  const downloadsDir = join(dir, 'cache/archives');
  await mkdir(join(listsDir, 'partial'), { recursive: true });
  await mkdir(join(downloadsDir, 'partial'), { recursive: true });

  // The system's hooks are cleared, because they would act on the system's own lists.
  const configFile = join(dir, 'apt.conf');
  const hooks = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'];
  await writeFile(configFile, hooks.map((hook) => `#clear APT::Update::${hook};\n`).join(''));

  const sourcesFile = join(dir, 'sources.list');
  const settings = {
    'Dir::Etc::sourcelist': sourcesFile,
    // This leaves out the system's sources.list.d.
    'Dir::Etc::sourceparts': '-',
    'Dir::State::lists': listsDir,
    'Dir::Cache': join(dir, 'cache'),
    'Dir::Cache::archives': downloadsDir,
    'Debug::NoLocking': 'true',
    'Acquire::Languages': 'none',
    // By default, `apt-get update` only warns of a mirror that it can't reach.
    'APT::Update::Error-Mode': 'any',
  };
  const settingArgs = Object.entries(settings).flatMap(([key, value]) => ['-o', `${key}=${value}`]);
  const aptGet = ['apt-get', '-qq', '-c', configFile, ...settingArgs];
  return {
    sourcesFile,
    downloadsDir,
    run: (...args) => outputOf([...aptGet, ...args], { cwd: downloadsDir, timeoutMs: APT_TIMEOUT_MS }),
  };
}
