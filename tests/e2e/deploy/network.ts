import { randomInt } from 'node:crypto';
import { selects, type Manifests } from './manifests.js';

/** A `host:port` in a URL or in quotes. A `user:1234@` is not one. */
const HOST_AND_PORT = /(?<=\/\/|@|")[a-z][\w.-]*:\d+\b(?!@)/g;

/**
 * Gives each pod a loopback address of its own, so that it keeps its ports, and stands in for the cluster's DNS.
 * Only Linux has all of 127.0.0.0/8 on loopback.
 */
export class Network {
  private readonly prefix = `127.${randomInt(1, 255)}.${randomInt(1, 255)}`;
  private readonly addresses = new Map<string, string>();
  /**
   * For each `host:port` in the cluster, the local addresses behind it. Uses rotate among them, as a Service's
   * connections would.
   */
  private readonly hosts = new Map<string, string[]>();

  /** A pod's loopback address, which is assigned on first use. */
  address(pod: string): string {
    const address = this.addresses.get(pod) ?? `${this.prefix}.${this.addresses.size + 1}`;
    this.addresses.set(pod, address);
    return address;
  }

  add(host: string, ...locals: string[]): void {
    this.hosts.set(host, locals);
  }

  /** The local hosts that stand for a name, whatever the port. */
  localHosts(name: string): string[] {
    const locals = [...this.hosts].flatMap(([host, addresses]) => (host.startsWith(`${name}:`) ? addresses : []));
    return locals.map((local) => local.replace(/:\d+$/, ''));
  }

  /** Follows each Service's selector and target ports, so that a wrong one fails here as it would in a cluster. */
  addServices(manifests: Manifests): void {
    for (const { metadata: service, spec: { selector, ports = [] } = {} } of manifests.ofKind('Service')) {
      const workload = manifests.workloads.find(
        ({ spec }) => spec?.template && selects(selector, spec.template.metadata.labels),
      );
      if (!workload) throw new Error(`The Service ${service.name} selects no pod`);
      const { name } = workload.metadata;
      const pods = Array.from({ length: manifests.replicas(name) }, (_, index) => `${name}-${index}`);
      const named = manifests.template(name).spec.containers.flatMap((container) => container.ports ?? []);
      for (const { port, targetPort } of ports) {
        const target = targetPort ? named.find(({ name }) => name === targetPort)?.containerPort : port;
        const local = (pod: string): string => `${this.address(pod)}:${target}`;
        for (const host of [service.name, `${service.name}.wakeline`]) this.add(`${host}:${port}`, ...pods.map(local));
        if (workload.spec?.serviceName === service.name) {
          for (const pod of pods) this.add(`${pod}.${service.name}:${port}`, local(pod));
        }
      }
    }
  }

  /** Replaces the cluster's hosts in a text with local addresses, and `0.0.0.0` with the pod's own address. */
  localize(text: string, pod = 'outside'): string {
    return text
      .replaceAll('0.0.0.0', () => this.address(pod))
      .replaceAll('//kubernetes.default.svc/', `//${process.env.TEST_APISERVER}/`)
      .replace(HOST_AND_PORT, (host) => {
        const locals = this.hosts.get(host) ?? [];
        const local = locals.shift();
        if (!local) throw new Error(`${pod} names ${host}, where nothing would answer`);
        locals.push(local);
        return local;
      });
  }
}
