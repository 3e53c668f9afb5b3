import { randomBytes } from 'node:crypto';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { natsAccessFrom } from '@wakeline/domain';
import { connectLog, type Log } from '@wakeline/log';
import { Api, Child, CLI, defer, tempDir, until } from '../../support/index.js';
import type { Container, Manifests, Template, Volume } from './manifests.js';
import { Network } from './network.js';
import { startPostgres, startPostgresWith } from './postgres.js';
import { output, tempFile, type Secret } from './tools.js';

export const SERVICES = ['gateway', 'lifecycle', 'registry', 'persistence', 'worker', 'proxy'];
/** An absolute path at the start of a text, or after a space, a quote or `=`. */
const ABSOLUTE_PATH = /(?<=^|[\s"=])\/[\w./-]+/g;

/** A pod whose container runs as a local process. */
export interface Pod {
  name: string;
  child: Child;
  env: Secret;
  /** A client of the port that serves the pod's probes. */
  api: Api;
  probe(which: 'startupProbe' | 'readinessProbe' | 'livenessProbe'): Promise<number>;
}

/** What the containers of one pod share. */
interface Sandbox {
  name: string;
  /** The pod's name in `Network`, which stays the same when the pod is replaced. */
  slot: string;
  template: Template;
  /** A local folder for each volume. */
  folders: Map<string, string>;
}

/** Returns a PATH that has the programs of the images: `wakeline` and `nats-server`. */
export function imagePath(): string {
  const bin = tempDir();
  symlinkSync(CLI, join(bin, 'wakeline'));
  symlinkSync(process.env.TEST_NATS_SERVER ?? '', join(bin, 'nats-server'));
  return `${bin}${delimiter}${process.env.PATH}`;
}

/**
 * Runs the Kubernetes manifests without a cluster. It does a kubelet's work with local processes, each with its
 * container's own command and environment.
 */
export class Cluster {
  readonly network = new Network();
  private readonly path = imagePath();
  /** The folder of each persistent volume claim. */
  readonly claims = new Map<string, string>();
  private readonly mountedSecrets: { name: string; folder: string }[] = [];

  constructor(
    public manifests: Manifests,
    readonly secrets: Record<string, Secret>,
  ) {
    this.network.addServices(manifests);
  }

  async startPostgres(): Promise<void> {
    const sandbox = await this.sandbox('postgres', 0);
    const [container] = sandbox.template.spec.containers;
    if (!container) throw new Error('postgres has no container');
    const { command, env } = this.localized(container, sandbox);
    const address = container.command
      ? await startPostgresWith(command, env, [...sandbox.folders.values()])
      : await startPostgres(env.POSTGRES_USER ?? '', env.POSTGRES_PASSWORD ?? '');
    this.network.add('postgres:5432', address);
  }

  /** Changes a Secret, and its files in the pods that have mounted it. */
  updateSecret(name: string, secret: Secret): void {
    this.secrets[name] = secret;
    // A kubelet replaces all files at once. Here the certificate, which servers watch, is written after its key.
    const files = Object.keys(secret).sort((a, b) => Number(a === 'tls.crt') - Number(b === 'tls.crt'));
    for (const { folder } of this.mountedSecrets.filter((mounted) => mounted.name === name)) {
      for (const file of files) writeFileSync(join(folder, file), secret[file] ?? '');
    }
  }

  /** Starts all the replicas of these workloads at once. The pods of a StatefulSet get empty disks. */
  start(...workloads: string[]): Promise<Pod[]> {
    const pods = workloads.flatMap((workload) =>
      Array.from({ length: this.manifests.replicas(workload) }, async (_, index): Promise<Pod> => {
        const sandbox = await this.sandbox(workload, index);
        const [container] = sandbox.template.spec.containers;
        const port = container?.ports?.find(({ name }) => name === container.readinessProbe?.httpGet?.port);
        if (!container || !port) throw new Error(`${workload} has no port for its probes`);
        const api = new Api(`http://${this.network.address(sandbox.slot)}:${port.containerPort}`);
        const probe: Pod['probe'] = async (which) => (await api.get(container[which]?.httpGet?.path ?? '')).status;
        return { name: sandbox.name, ...this.run(container, sandbox), api, probe };
      }),
    );
    return Promise.all(pods);
  }

  /** Runs a Job's containers in turn. Returns the name of the one that failed, if any, and all that they printed. */
  async job(workload: string): Promise<{ failed?: string; log: string }> {
    const sandbox = await this.sandbox(workload, 0);
    const { initContainers = [], containers } = sandbox.template.spec;
    let log = '';
    for (const container of [...initContainers, ...containers]) {
      const { code, stdout, stderr } = await this.run(container, sandbox).child.result();
      log += stdout + stderr;
      if (code !== 0) return { failed: container.name, log };
    }
    return { log };
  }

  /** The environment for a CLI that reaches NATS as one of the shipped users. */
  asNatsUser(user: string): Secret {
    const passwordOwner = user === 'proxy' ? 'worker' : user;
    return {
      WAKELINE_NATS_URL: this.network.localize('nats://nats:4222'),
      WAKELINE_NATS_USER: user,
      WAKELINE_NATS_PASSWORD: this.secret('wakeline')[`NATS_${passwordOwner.toUpperCase()}_PASSWORD`] ?? '',
    };
  }

  /** Connects to the log as one of the shipped NATS users. */
  async openLog(user: string): Promise<Log> {
    const env = this.asNatsUser(user);
    const log = await connectLog(env.WAKELINE_NATS_URL ?? '', natsAccessFrom(env));
    defer(() => log.nats.close());
    return log;
  }

  /** Prepares one replica of a workload: its name, and the files of its volumes. */
  private async sandbox(workload: string, index: number): Promise<Sandbox> {
    const template = this.manifests.template(workload);
    const slot = `${workload}-${index}`;
    const isStateful = this.manifests.ofKind('StatefulSet').some(({ metadata }) => metadata.name === workload);
    const name = isStateful ? slot : `${workload}-${randomBytes(4).toString('hex')}`;
    const sandbox = { name, slot, template, folders: new Map<string, string>() };

    for (const volume of template.spec.volumes ?? []) {
      const claim = volume.persistentVolumeClaim?.claimName;
      const folder = (claim && this.claims.get(claim)) ?? tempDir();
      if (claim) this.claims.set(claim, folder);
      sandbox.folders.set(volume.name, folder);
      if (volume.secret) this.mountedSecrets.push({ name: volume.secret.secretName, folder });
      for (const [file, content] of Object.entries(await this.files(volume, sandbox))) {
        writeFileSync(join(folder, file), content);
      }
    }
    return sandbox;
  }

  /** The files of a volume that holds a Secret or a projected token. */
  private async files({ secret, projected }: Volume, sandbox: Sandbox): Promise<Secret> {
    if (secret) return secret.optional ? (this.secrets[secret.secretName] ?? {}) : this.secret(secret.secretName);
    const files: Secret = {};
    for (const { serviceAccountToken: token, configMap } of projected?.sources ?? []) {
      if (token) files[token.path] = await boundToken(sandbox, token.audience);
      if (configMap?.name === 'kube-root-ca.crt') {
        files['ca.crt'] = readFileSync(process.env.TEST_APISERVER_CA ?? '', 'utf8');
      }
    }
    return files;
  }

  private run(container: Container, sandbox: Sandbox): Pick<Pod, 'child' | 'env'> {
    const { command, env } = this.localized(container, sandbox);
    const [program = '', ...args] = command;
    return { env, child: new Child(program, args, { env: { ...env, PATH: this.path }, cwd: tempDir() }) };
  }

  /** Writes a container's configuration files, and returns its command and environment, all with local paths and hosts. */
  private localized(container: Container, sandbox: Sandbox): { command: string[]; env: Secret } {
    const { name, slot, template, folders } = sandbox;
    const mounts = container.volumeMounts ?? [];
    for (const mount of mounts) if (!folders.has(mount.name)) folders.set(mount.name, tempDir());
    const localPathOf = (path: string): string => {
      // A volume at /tmp must not hide a test's own file.
      if (path.startsWith(join(tmpdir(), 'wakeline-'))) return path;
      const mount = mounts.find(({ mountPath }) => `${path}/`.startsWith(`${mountPath}/`));
      return mount ? folders.get(mount.name) + path.slice(mount.mountPath.length) : path;
    };
    const localize = (text: string): string => this.network.localize(text, slot).replace(ABSOLUTE_PATH, localPathOf);

    for (const { name, configMap } of template.spec.volumes ?? []) {
      for (const [file, content] of Object.entries(configMap ? this.configMap(configMap.name) : {})) {
        writeFileSync(join(folders.get(name) ?? '', file), localize(content));
      }
    }

    const given = this.environment(container, name);
    const env = Object.fromEntries(Object.entries(given).map(([key, value]) => [key, localize(value)]));
    const command = [...(container.command ?? ['wakeline']), ...(container.args ?? [])].map((word) =>
      localize(expand(word, given)),
    );
    return { command, env };
  }

  private environment({ envFrom = [], env = [] }: Container, pod: string): Secret {
    const result: Secret = {};
    for (const { configMapRef, secretRef } of envFrom) {
      if (configMapRef) Object.assign(result, this.configMap(configMapRef.name));
      if (secretRef) Object.assign(result, this.secret(secretRef.name));
    }
    for (const { name, value, valueFrom } of env) {
      const reference = valueFrom?.secretKeyRef;
      if (reference) {
        const secretValue = this.secret(reference.name)[reference.key];
        if (secretValue === undefined) throw new Error(`The Secret ${reference.name} has no key ${reference.key}`);
        result[name] = secretValue;
      } else {
        // Any other reference is taken to be to the pod's name.
        result[name] = valueFrom ? pod : expand(value ?? '', result);
      }
    }
    return result;
  }

  private configMap(name: string): Secret {
    return this.manifests.get(name, 'ConfigMap').data ?? {};
  }

  private secret(name: string): Secret {
    const secret = this.secrets[name];
    if (!secret) throw new Error(`There is no Secret ${name}`);
    return secret;
  }
}

/** Expands `$(NAME)`. As in Kubernetes, a name that `env` does not have yet is left as it is. */
function expand(text: string, env: Secret): string {
  return text.replace(/\$\((\w+)\)/g, (whole, name: string) => env[name] ?? whole);
}

/** Creates the pod on the API server, and returns the token that a kubelet would mount in the pod. */
async function boundToken({ name, template: { spec } }: Sandbox, audience?: string): Promise<string> {
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec };
  await output('kubectl', ['create', '--validate=false', '-f', tempFile('pod.json', JSON.stringify(pod))]);
  const options = ['--bound-object-kind=Pod', `--bound-object-name=${name}`];
  if (audience) options.push(`--audience=${audience}`);
  return output('kubectl', ['create', 'token', spec.serviceAccountName ?? 'default', ...options]);
}

/** Waits until each pod's readiness probe passes. */
export async function ready(pods: Pod[]): Promise<void> {
  for (const pod of pods) {
    await until(async () => (await pod.probe('readinessProbe')) === 200, 90_000).catch(() => {
      throw new Error(`${pod.name} never became ready:\n${pod.child.stdout}${pod.child.stderr}`);
    });
  }
}

/** The lines in which these NATS servers have logged a refused permission or login. */
export function violations(servers: Pick<Pod, 'child'>[]): string[] {
  return servers.flatMap(({ child }) =>
    child.stderr.split('\n').filter((line) => /violation|authentication/i.test(line)),
  );
}
