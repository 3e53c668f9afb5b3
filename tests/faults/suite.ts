import { messageOf } from '@wakeline/domain';
import { connectLog, type Log } from '@wakeline/log';
import { Client } from '@wakeline/sdk';
import { Random } from '../support/random.js';
import { defer } from '../support/scope.js';
import { ADMIN_TOKEN } from '../support/stack.js';
import { until } from '../support/until.js';
import { checkAtRest } from './checks/check-at-rest.js';
import { summarizeBoard } from './checks/check-boards.js';
import { summarizeConversations } from './checks/check-conversations.js';
import { checkHistory } from './checks/check-history.js';
import { summarizeRuns } from './checks/check-runs.js';
import { scheduledRunsOf, summarizeSchedules } from './checks/check-schedules.js';
import { summarizeSpending } from './checks/check-spending.js';
import { checkerDetectsSabotage } from './checks/sabotage.js';
import { readLog } from './checks/stored-events.js';
import { summarizeWorkflows } from './checks/workflows/check-workflows.js';
import type { Cluster } from './cluster/cluster.js';
import { waitForRecovery } from './cluster/recovery.js';
import { saveHistory } from './evidence.js';
import type { History, RoundTiming, Violation } from './history.js';
import { injectFaults } from './injection/inject-faults.js';
import { planRounds, type PlanOptions } from './injection/plan.js';
import { printRecoveryTable, printViolations } from './report.js';
import { BoardWorkload } from './workloads/board-workload.js';
import { CommandWorkload } from './workloads/command-workload.js';
import { ConversationWorkload } from './workloads/conversation-workload.js';
import { startHealthyAgents, type HealthyAgents } from './workloads/healthy-agents.js';
import { ProxyWorkload } from './workloads/proxy-workload.js';
import { RunWorkload } from './workloads/run-workload.js';
import { ScheduleWorkload } from './workloads/schedule-workload.js';
import { WorkflowWorkload } from './workloads/workflow-workload.js';

const TIMEOUT_PER_COMMAND_MS = 100;

export interface SuiteOptions extends PlanOptions {
  /** The workloads continue after the last fault until this many commands have been acknowledged with an event. */
  commands: number;
}

interface Workloads {
  healthyAgents: HealthyAgents;
  commands: CommandWorkload;
  conversations: ConversationWorkload;
  runs: RunWorkload;
  schedules: ScheduleWorkload;
  workflows: WorkflowWorkload;
  board: BoardWorkload;
  proxy: ProxyWorkload;
}

/**
 * Runs the fault suite on a started cluster: starts the workloads, injects the faults, and then compares what the
 * clients saw with the log. It prints the results, and returns whether the suite passed.
 */
export async function runSuite(cluster: Cluster, options: SuiteOptions): Promise<boolean> {
  const log = await connectLog(cluster.natsUrl);
  defer(() => log.nats.close());
  await waitForRecovery(cluster, log);
  const admin = new Client({ url: `http://127.0.0.1:${cluster.gateways[0]?.port}`, token: ADMIN_TOKEN });
  const token = (await admin.tokens.create('clients', { role: 'operator' })).token ?? '';

  const liveStream = followLiveStream(admin);
  const workloads = await startWorkloads(cluster, token, options.seed);
  const { commands } = workloads;
  const injection = await injectFaults(planRounds(cluster, log, options), cluster, log, workloads);
  await until(() => commands.acknowledgedCount >= options.commands, TIMEOUT_PER_COMMAND_MS * options.commands);

  const violations = [...injection.violations];
  violations.push(...(await stopWorkloads(workloads)));
  violations.push(...(await checkAtRest(cluster, log, admin, liveStream.positions)));
  violations.push(...(await liveStream.stop()));
  const history = await collectHistory(cluster, log, workloads, injection.rounds);
  violations.push(...checkHistory(history));

  printTotals(history, commands, injection.attemptsDuringRollingRestarts);
  console.log(`Violations: ${violations.length}`);
  printViolations(violations);
  if (violations.length > 0) {
    saveHistory(history);
    return false;
  }

  return checkerDetectsSabotage(cluster, log, token, options.seed);
}

/** Follows the live event stream from the log's beginning, and notes each position that arrives. */
function followLiveStream(admin: Client): { positions: number[]; stop(): Promise<Violation[]> } {
  const positions: number[] = [];
  const controller = new AbortController();
  async function follow(): Promise<void> {
    for await (const { position } of admin.follow({ after: 0 }, controller)) positions.push(position);
  }
  const following = follow().catch(messageOf);

  async function stop(): Promise<Violation[]> {
    controller.abort();
    const errorMessage = await following;
    return errorMessage ? [{ rule: 'live stream', detail: errorMessage }] : [];
  }
  return { positions, stop };
}

async function startWorkloads(cluster: Cluster, token: string, seed: string): Promise<Workloads> {
  return {
    healthyAgents: await startHealthyAgents(cluster, token, new Random(`${seed} holders`)),
    commands: new CommandWorkload(cluster, token, 'agent', seed),
    conversations: await ConversationWorkload.start(cluster, token, seed),
    runs: await RunWorkload.start(cluster, token, seed),
    schedules: await ScheduleWorkload.start(cluster, token, seed),
    workflows: await WorkflowWorkload.start(cluster, token, seed),
    board: await BoardWorkload.start(cluster, token, seed),
    proxy: await ProxyWorkload.start(cluster, seed),
  };
}

/** Returns the violations that the workloads noticed by themselves. */
async function stopWorkloads(workloads: Workloads): Promise<Violation[]> {
  const { healthyAgents, commands, conversations, runs, schedules, workflows, board, proxy } = workloads;
  const loads = [conversations, runs, schedules, workflows, board, proxy, commands];
  const violations = await Promise.all(loads.map((load) => load.stop()));
  const lostLeases = await healthyAgents.stop();
  return [...violations.flat(), ...lostLeases];
}

async function collectHistory(
  cluster: Cluster,
  log: Log,
  workloads: Workloads,
  rounds: RoundTiming[],
): Promise<History> {
  return {
    operations: workloads.commands.operations,
    stored: await readLog(log),
    rounds,
    talks: workloads.conversations.conversations,
    runs: workloads.runs.runs,
    schedules: workloads.schedules.schedules,
    calls: cluster.modelCalls,
    executions: cluster.readExecutions(),
    workflows: workloads.workflows.runs,
    stepCalls: cluster.readStepCalls(),
    replies: workloads.board.replies,
    remote: await cluster.repository.readRemote(),
    successions: cluster.successions,
    spenders: await workloads.proxy.readSpenders(await log.end()),
  };
}

function printTotals(history: History, commands: CommandWorkload, attemptsDuringRollingRestarts: number): void {
  const { operations, stored, rounds } = history;
  const faultCount = rounds.flatMap(({ kinds }) => kinds).length;
  const refusedCount = operations.filter(({ answer }) => answer.is === 'refused').length;
  const runs = [...history.runs, ...scheduledRunsOf(history.schedules, stored)];

  printRecoveryTable(rounds, operations);
  console.log(
    `${faultCount} faults, ${commands.acknowledgedCount} commands acknowledged with an event, ` +
      `${refusedCount} refused, ${commands.failedAttempts.length} attempts tried again, ` +
      `${attemptsDuringRollingRestarts} requests during rolling restarts`,
  );
  console.log(summarizeConversations(history.talks, stored));
  console.log(summarizeRuns(runs, stored, history.executions));
  console.log(summarizeSchedules(stored));
  console.log(summarizeWorkflows(history.workflows, stored, history.stepCalls));
  console.log(summarizeBoard(history.replies, stored));
  console.log(summarizeSpending(history.spenders));
  console.log(`${history.successions.length} holders were cut off while a successor started`);
}
