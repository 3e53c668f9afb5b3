import { execFileSync } from 'node:child_process';
import type { Child } from '../../support/child.js';
import type { Link } from './link.js';

const START_TIMEOUT_MS = 60_000;
const PROBE_TIMEOUT_MS = 1000;

/** One program of the fault suite's cluster, such as a service, a NATS node or Postgres, across all its restarts. */
export class ClusterProcess {
  /** The links that a fault can cut. Only a service that keeps a view has a link to Postgres. */
  readonly links = { nats: [] as Link[], postgres: [] as Link[] };
  /** One operating-system process for each start. The last is the current one. */
  readonly instances: Child[] = [];
  /** Whether the program has ever exited without being stopped. */
  hasCrashed = false;
  private shouldBeRunning = false;

  constructor(
    readonly name: string,
    readonly port: number,
    private readonly spawn: () => Child,
    /** What the program prints once it has started. */
    private readonly startedPattern: RegExp,
  ) {}

  async start(): Promise<void> {
    const child = this.spawn();
    this.instances.push(child);
    this.shouldBeRunning = true;
    void child.exited.then(() => {
      if (this.shouldBeRunning && child === this.instances.at(-1)) this.hasCrashed = true;
    });
    await child.prints(this.startedPattern, START_TIMEOUT_MS);
  }

  /** Returns the exit code, or the signal that ended the process. */
  async stop(signal: NodeJS.Signals): Promise<number | string | undefined> {
    this.shouldBeRunning = false;
    this.sendSignal(signal);
    return this.instances.at(-1)?.exited;
  }

  sendSignal(signal: NodeJS.Signals): void {
    const mainPid = this.instances.at(-1)?.process.pid;
    if (mainPid === undefined) return;

    // Postgres has a process for each connection, and a fault must hit them all.
    const childPids = this.name === 'postgres' ? childPidsOf(mainPid) : [];
    for (const pid of [mainPid, ...childPids]) {
      try {
        process.kill(pid, signal);
      } catch {
        // The process has exited since it was listed.
      }
    }
  }

  /** Whether a Wakeline service passes its readiness probe. */
  async isReady(): Promise<boolean> {
    const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
    try {
      const response = await fetch(`http://127.0.0.1:${this.port}/health/ready`, { signal });
      await response.text();
      return response.ok;
    } catch {
      return false;
    }
  }
}

function childPidsOf(parentPid: number): number[] {
  const processTable = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' });
  const rows = [...processTable.matchAll(/(\d+) +(\d+)/g)];
  return rows.filter(([, , parent]) => Number(parent) === parentPid).map(([, pid]) => Number(pid));
}
