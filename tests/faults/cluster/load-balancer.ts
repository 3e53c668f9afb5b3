import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../support/random.js';
import { defer } from '../../support/scope.js';
import { Link } from './link.js';
import type { ClusterProcess } from './cluster-process.js';

const PROBE_EVERY_MS = 200;

/** Spreads the fault suite's HTTP clients over the gateways that pass their readiness probes, as Kubernetes would. */
export class LoadBalancer {
  private readonly readyGateways: Set<ClusterProcess>;
  private isStopped = false;

  constructor(private readonly gateways: ClusterProcess[]) {
    this.readyGateways = new Set(gateways);
    const probes = gateways.map((gateway) => this.keepProbing(gateway));
    defer(() => {
      this.isStopped = true;
      return Promise.all(probes);
    });
  }

  /** Returns the port of a ready gateway, or of any gateway if none is ready. */
  pickPort(random: Random): number {
    const candidates = this.readyGateways.size > 0 ? [...this.readyGateways] : this.gateways;
    return random.pick(candidates).port;
  }

  /** Opens one address that forwards each new connection to a gateway. */
  openLink(random: Random): Promise<Link> {
    return Link.to(() => this.pickPort(random));
  }

  private async keepProbing(gateway: ClusterProcess): Promise<void> {
    while (!this.isStopped) {
      if (await gateway.isReady()) this.readyGateways.add(gateway);
      else this.readyGateways.delete(gateway);
      await sleep(PROBE_EVERY_MS);
    }
  }
}
