import type { Log } from '@wakeline/log';
import { until } from '../../support/until.js';
import type { Cluster } from '../cluster/cluster.js';
import { RECOVERY_TIMEOUT_MS } from '../cluster/recovery.js';
import { printViolations } from '../report.js';
import { CommandWorkload } from '../workloads/command-workload.js';
import { checkCommands } from './check-commands.js';
import { readLog } from './stored-events.js';

/** The header that makes NATS refuse an append if the entity has changed since it was loaded. */
const APPEND_CONDITION_HEADER = 'Nats-Expected-Last-Subject-Sequence';
const MIN_COMMANDS = 600;

/**
 * Tests the checker itself, since a checker that can't fail proves nothing. It disables the condition of every append
 * on the wire, lets clients race, and returns whether `checkCommands` then finds a forked history. The log is corrupt
 * afterwards, so this is the fault suite's last step.
 */
export async function checkerDetectsSabotage(
  cluster: Cluster,
  log: Log,
  token: string,
  seed: string,
): Promise<boolean> {
  for (const link of cluster.services.flatMap(({ links }) => links.nats)) link.tamper = disableAppendCondition;

  const workload = new CommandWorkload(cluster, token, 'sabotage', seed);
  await until(() => workload.operations.length >= MIN_COMMANDS, RECOVERY_TIMEOUT_MS);
  await workload.stop();

  const events = (await readLog(log)).filter(({ event }) => event.source.includes('/sabotage-'));
  const violations = checkCommands(workload.operations, events);
  console.log(`Without ${APPEND_CONDITION_HEADER}, the checker must find violations. It finds ${violations.length}`);
  printViolations(violations.filter(({ rule }) => rule !== 'no answer'));
  return violations.some(({ rule }) => rule === 'forked history');
}

/** Overwrites `Nats` in the header's name, so that NATS ignores the header and the message keeps its length. */
function disableAppendCondition(bytes: Buffer): void {
  let offset = bytes.indexOf(APPEND_CONDITION_HEADER);
  while (offset >= 0) {
    bytes.write('Void', offset);
    offset = bytes.indexOf(APPEND_CONDITION_HEADER);
  }
}
