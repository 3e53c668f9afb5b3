import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '@wakeline/log';
import type { Cluster } from '../cluster/cluster.js';
import { waitForRecovery } from '../cluster/recovery.js';
import type { RoundTiming, Violation } from '../history.js';
import { toSeconds } from '../report.js';
import type { CommandWorkload } from '../workloads/command-workload.js';
import type { ProxyWorkload } from '../workloads/proxy-workload.js';
import { ROLLING_RESTART } from './faults.js';
import type { Round } from './plan.js';

const PAUSE_BETWEEN_ROUNDS_MS = 1000;

interface InjectionResult {
  rounds: RoundTiming[];
  attemptsDuringRollingRestarts: number;
  violations: Violation[];
}

/**
 * Injects the planned rounds of faults in turn, and waits after each until the cluster has recovered. It also checks
 * that no attempt at a request fails during a rolling restart of the services.
 */
export async function injectFaults(
  plan: Round[],
  cluster: Cluster,
  log: Log,
  { commands, proxy }: { commands: CommandWorkload; proxy: ProxyWorkload },
): Promise<InjectionResult> {
  const result: InjectionResult = { rounds: [], attemptsDuringRollingRestarts: 0, violations: [] };

  for (const round of plan) {
    const isRollingRestart = round.some(({ fault }) => fault.kind === ROLLING_RESTART);
    // The restart of the services is the suite's peak of load, so the proxies' clients rest through it.
    proxy.isPaused = isRollingRestart;
    await sleep(PAUSE_BETWEEN_ROUNDS_MS);
    // A request that an earlier fault has lost must not count against the restart.
    if (isRollingRestart) await commands.waitForRequestsInFlight();

    const attemptsBefore = commands.attemptCount;
    const timing = await injectRound(round, cluster, log);
    result.rounds.push(timing);
    const recoverySeconds = toSeconds(timing.recoveredMs - timing.undoneMs);
    console.log(
      `${describeRound(round)}: recovered in ${recoverySeconds} s; ${commands.acknowledgedCount} acknowledged`,
    );
    if (!isRollingRestart) continue;

    await commands.waitForRequestsInFlight();
    result.attemptsDuringRollingRestarts += commands.attemptCount - attemptsBefore;
    for (const { beganMs, error } of commands.failedAttempts) {
      if (beganMs >= timing.beganMs) {
        result.violations.push({ rule: 'a rolling restart failed a request', detail: error });
      }
    }
  }
  proxy.isPaused = false;
  return result;
}

async function injectRound(round: Round, cluster: Cluster, log: Log): Promise<RoundTiming> {
  const beganMs = Date.now();
  await Promise.all(round.map(({ fault, durationMs }) => fault.inject(durationMs)));
  const undoneMs = Date.now();
  await waitForRecovery(cluster, log);
  return { kinds: round.map(({ fault }) => fault.kind), beganMs, undoneMs, recoveredMs: Date.now() };
}

function describeRound(round: Round): string {
  return round
    .map(({ fault, durationMs }) => `${fault.kind} (${fault.target}, ${toSeconds(durationMs)} s)`)
    .join(' and ');
}
