import { execFileSync } from 'node:child_process';
import { Child } from '../support/child.js';
import { Link } from './cluster/link.js';

/** One process of the cluster, through all its restarts. */
export class Member {
  /** Its links to NATS nodes, and for a service with a view, to Postgres. */
  readonly links = { nats: [] as Link[], postgres: [] as Link[] };
  readonly runs: Child[] = [];
  /** Whether it has ended without being told to. */
  crashed = false;
  private wanted = false;

  constructor(
    readonly name: string,
    readonly port: number,
    private readonly spawn: () => Child,
    private readonly started: RegExp,
  ) {}

  async start(): Promise<void> {
    const child = this.spawn();
    this.runs.push(child);
    this.wanted = true;
    void child.exited.then(() => (this.crashed ||= this.wanted && child === this.runs.at(-1)));
    await child.prints(this.started, 60_000);
  }

  async stop(signal: NodeJS.Signals): Promise<number | string | undefined> {
    this.wanted = false;
    this.signal(signal);
    return this.runs.at(-1)?.exited;
  }

  /** Postgres is a process for each connection, and a fault hits them all. */
  signal(signal: NodeJS.Signals): void {
    const pid = this.runs.at(-1)?.process.pid;
    if (pid === undefined) return;
    const table = this.name === 'postgres' ? execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }) : '';
    const children = [...table.matchAll(/(\d+) +(\d+)/g)].flatMap(([, child, parent]) =>
      Number(parent) === pid ? [Number(child)] : [],
    );
    for (const each of [pid, ...children]) {
      try {
        process.kill(each, signal);
      } catch {
        // It has ended since it was listed.
      }
    }
  }

  async isReady(): Promise<boolean> {
    const probe = fetch(`http://127.0.0.1:${this.port}/health/ready`, { signal: AbortSignal.timeout(1000) });
    return probe.then(async (response) => (await response.text(), response.ok)).catch(() => false);
  }
}
