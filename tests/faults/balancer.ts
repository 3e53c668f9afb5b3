import { setTimeout as sleep } from 'node:timers/promises';
import { defer } from '../support/scope.js';
import type { Member } from './member.js';
import type { Random } from '../support/random.js';

const PROBE_MS = 200;

/** Picks among the gateways as a load balancer does, by their readiness probes. */
export class Balancer {
  private readonly ready: Set<Member>;

  constructor(private readonly gateways: Member[]) {
    this.ready = new Set(gateways);
    let stopped = false;
    const probes = gateways.map(async (gateway) => {
      for (; !stopped; await sleep(PROBE_MS)) this.ready[(await gateway.isReady()) ? 'add' : 'delete'](gateway);
    });
    defer(() => ((stopped = true), Promise.all(probes)));
  }

  pick(random: Random): number {
    return random.pick(this.ready.size > 0 ? [...this.ready] : this.gateways).port;
  }
}
