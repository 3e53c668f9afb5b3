import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '@wakeline/domain';
import { outputOf } from '@wakeline/process';

const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const STEP_MS = 300_000;

/** This system's Debian release, such as `bookworm`, or nothing on any other system. */
export async function debianRelease(): Promise<string | undefined> {
  const release = await readFile('/etc/os-release', 'utf8').catch(() => '');
  return /^ID="?debian"?$/m.test(release) ? (/^VERSION_CODENAME="?(\w+)/m.exec(release)?.[1] ?? 'sid') : undefined;
}

/** The mirrors in the machine's own apt settings. One that isn't Debian's will fail the signature check. */
async function mirrors(): Promise<string[]> {
  const format = '$(REPO_URI) $(RELEASE) $(COMPONENT)';
  const stdout = await outputOf(['apt-get', 'indextargets', '--no-release-info', '--format', format]);
  const own = [await debianRelease(), 'oldstable', 'stable', 'testing', 'unstable', 'sid'];
  const targets = stdout.split('\n').map((line) => line.split(' '));
  return [
    ...new Set(
      targets.filter(([, release, part]) => own.includes(release) && part === 'main').map(([uri = '']) => uri),
    ),
  ];
}

export interface Unpack {
  name: string;
  release: string;
  /** Also unpack what it depends on and this system lacks. */
  withDependencies?: boolean;
}

/** Unpacks a package that Debian's keyring has verified into a folder. It needs no root, and changes nothing else. */
export async function unpackDebian({ name, release, withDependencies }: Unpack, into: string): Promise<void> {
  const work = join(into, 'apt');
  const archives = join(work, 'cache/archives');
  for (const dir of [join(work, 'lists'), archives]) await mkdir(join(dir, 'partial'), { recursive: true });
  const settings = {
    'Dir::Etc::sourcelist': join(work, 'sources.list'),
    'Dir::Etc::sourceparts': '-',
    'Dir::State::lists': join(work, 'lists'),
    'Dir::Cache': join(work, 'cache'),
    'Dir::Cache::archives': archives,
    'Debug::NoLocking': 'true',
    'Acquire::Languages': 'none',
    'APT::Update::Error-Mode': 'any',
  };
  // The system's hooks would act on the system's own lists.
  await writeFile(
    join(work, 'apt.conf'),
    ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'].map((hook) => `#clear APT::Update::${hook};\n`).join(''),
  );
  const options = [
    '-qq',
    '-c',
    join(work, 'apt.conf'),
    ...Object.entries(settings).flatMap((pair) => ['-o', pair.join('=')]),
  ];
  const apt = (...args: string[]): Promise<unknown> =>
    outputOf(['apt-get', ...options, ...args], { cwd: archives, timeoutMs: STEP_MS });

  let failure = "the machine's apt settings name no Debian mirror";
  for (const mirror of await mirrors()) {
    try {
      await writeFile(settings['Dir::Etc::sourcelist'], `deb [signed-by=${KEYRING}] ${mirror} ${release} main\n`);
      await apt('update');
      if (withDependencies) await apt('install', '--download-only', '--no-install-recommends', '--yes', name);
      await apt('download', name);
      for (const file of await readdir(archives))
        if (file.endsWith('.deb')) await outputOf(['dpkg-deb', '-x', join(archives, file), into]);
      return await rm(work, { recursive: true });
    } catch (error) {
      failure = messageOf(error).split('\n').at(-1) ?? failure;
    }
  }
  throw new Error(failure);
}
