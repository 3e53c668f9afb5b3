import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Child, defer } from '../../support/index.js';
import { output } from '../deploy/tools.js';

const IMAGE = 'localhost/wakeline-test';
const FILES_THAT_BUILDAH_MOUNTS = ['etc/hosts', 'etc/hostname', 'etc/resolv.conf'];
/**
 * A script that makes the root read-only, since buildah has no flag for that. buildah itself needs to write to /run,
 * which only the root user may.
 */
const WITH_READ_ONLY_ROOT = `
  mount --bind "$0" "$0"
  mount --bind "$0/run" "$0/run"
  mount -o remount,bind,ro "$0"
  exec "$@"`;

export interface RunOptions {
  env?: Record<string, string>;
  /** Folders of this machine, by the path at which the container can write to them. */
  volumes?: Record<string, string>;
}

export interface RunningContainer {
  child: Child;
  /** Sends SIGTERM to the container's first process, and returns the exit code. */
  stop(): Promise<number | string>;
}

/**
 * A container engine. It builds Wakeline's image, and runs it on this machine's network, with a read-only file system
 * and no capabilities.
 */
export interface Engine {
  build(): Promise<void>;
  /** The arguments go to the image's entry point. */
  run(args: (string | number)[], options?: RunOptions): Promise<RunningContainer>;
}

function flagsOf({ env = {}, volumes = {} }: RunOptions): string[] {
  return [
    '--network=host',
    '--cap-drop=ALL',
    ...Object.entries(env).map(([name, value]) => `--env=${name}=${value}`),
    ...Object.entries(volumes).map(([inside, outside]) => `--volume=${outside}:${inside}`),
  ];
}

const docker: Engine = {
  async build() {
    await output('docker', ['build', '--tag', IMAGE, '.']);
  },

  async run(args, options = {}) {
    const name = `wakeline-test-${randomUUID()}`;
    await output('docker', ['create', '--name', name, '--read-only', ...flagsOf(options), IMAGE, ...args.map(String)]);
    defer(() => output('docker', ['rm', '--force', name]));
    const child = new Child('docker', ['start', '--attach', name]);
    return { child, stop: () => output('docker', ['kill', '--signal=TERM', name]).then(() => child.exited) };
  },
};

const buildah: Engine = {
  async build() {
    await output('buildah', ['build', '--tag', IMAGE, '.']);
  },

  async run(args, options = {}) {
    const name = (await output('buildah', ['from', '--pull-never', IMAGE])).trim();
    defer(() => output('buildah', ['rm', name]));
    const root = (await output('buildah', ['mount', name])).trim();
    // No mount point can be created once the root is read-only.
    for (const folder of Object.keys(options.volumes ?? {})) mkdirSync(join(root, folder), { recursive: true });
    for (const file of FILES_THAT_BUILDAH_MOUNTS) appendFileSync(join(root, file), '');

    const command = ['buildah', 'run', ...flagsOf(options), name, '--', ...(await entryPoint()), ...args];
    const child = new Child('unshare', ['--mount', 'sh', '-ec', WITH_READ_ONLY_ROOT, root, ...command]);
    async function signal(which: NodeJS.Signals): Promise<number | string> {
      const pid = await firstProcessUnder(child.process.pid);
      if (pid) process.kill(pid, which);
      return child.exited;
    }
    defer(() => signal('SIGKILL'));
    return { child, stop: () => signal('SIGTERM') };
  },
};

/** `buildah run` leaves out the image's entry point. */
async function entryPoint(): Promise<string[]> {
  const text = await output('buildah', ['inspect', '--type=image', IMAGE]);
  return (JSON.parse(text) as { OCIv1: { config: { Entrypoint: string[] } } }).OCIv1.config.Entrypoint;
}

/** buildah passes no signal on, so this finds the container's first process: the one below buildah's own helpers. */
async function firstProcessUnder(parent: number | undefined): Promise<number | undefined> {
  const { stdout } = await new Child('ps', ['-o', 'pid=,comm=', '--ppid', String(parent)]).result();
  const [pid, command] = stdout.trim().split(/\s+/);
  if (!command) return undefined;
  return /^(buildah|exe|\d+$)/.test(command) ? firstProcessUnder(Number(pid)) : Number(pid);
}

/** Docker if it is available, or else buildah. */
export async function findEngine(): Promise<Engine> {
  if (process.env.TEST_DOCKER) return docker;
  const { code } = await new Child('buildah', ['--version']).result();
  if (code !== 0) throw new Error('This suite needs a Docker engine, or buildah');
  return buildah;
}
