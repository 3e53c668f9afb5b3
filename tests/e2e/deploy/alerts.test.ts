import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { resolve } from 'node:path';
import { parse } from 'yaml';
import { Api, Child, defer, freePort, tempDir, until } from '@testing';
import { VIEWS } from '@wakeline/domain';
import { tempFile } from './tools.js';

const RULES = resolve('deploy/alerts.yml');
const ALERTS = parse(readFileSync(RULES, 'utf8')).groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));

const OTHER_VIEWS = VIEWS.map(({ name }) => name).filter((name) => name !== 'agents' && name !== 'audit');

const hoursAgo = (hours) => Date.now() / 1000 - hours * 3600;
// Rates are taken over minutes and the test lasts seconds, so counters must climb steeply.
const rising = (step) => (scrapes) => step * 10_000 * scrapes;
const CREATED = 'kube_cronjob_created{namespace="wakeline",cronjob="backup"}';
const SUCCEEDED = 'kube_cronjob_status_last_successful_time{namespace="wakeline",cronjob="backup"}';
const PROXIES = 'kube_deployment_status_replicas_available{namespace="wakeline",deployment="proxy"}';
const NEAR = 'wakeline_budget_near{budget="team",pod="a"}';
const REACHED = 'wakeline_budget_reached{budget="scout",pod="a"}';
const unrecorded = (part) => `wakeline_proxy_unrecorded_total{part="${part}"}`;

/** Each series, with its value when all is well and when all is wrong. */
const SERIES = [
  ['kube_deployment_status_replicas_available{namespace="wakeline",deployment="gateway"}', 1, 0],
  ['kube_deployment_status_replicas_available{namespace="wakeline",deployment="example-agent"}', 0, 0],
  [PROXIES, 1, 0],
  ['kube_statefulset_replicas{namespace="wakeline",statefulset="nats"}', 3, 3],
  ['kube_statefulset_status_replicas_ready{namespace="wakeline",statefulset="nats"}', 3, 2],
  ['kubelet_volume_stats_capacity_bytes{namespace="wakeline",persistentvolumeclaim="log-nats-0"}', 100, 100],
  ['kubelet_volume_stats_used_bytes{namespace="wakeline",persistentvolumeclaim="log-nats-0"}', 50, 80],
  [CREATED, hoursAgo(100), hoursAgo(100)],
  [SUCCEEDED, hoursAgo(1), hoursAgo(3)],
  ['wakeline_commands_total{code="ok"}', rising(100), rising(80)],
  ['wakeline_commands_total{code="conflict"}', rising(50), rising(10)],
  ['wakeline_commands_total{code="unavailable"}', rising(1), rising(10)],
  ['wakeline_command_duration_seconds_bucket{le="0.5"}', rising(100), rising(50)],
  ['wakeline_command_duration_seconds_bucket{le="2.5"}', rising(100), rising(100)],
  ['wakeline_command_duration_seconds_bucket{le="+Inf"}', rising(100), rising(100)],
  ['wakeline_append_conflicts_total', rising(50), rising(200)],
  ['wakeline_overload_refusals_total{service="gateway"}', 7, rising(1)],
  ['wakeline_denials_total{code="forbidden"}', 7, rising(1)],
  ['wakeline_leases_expired_total', 7, rising(1)],
  ['wakeline_agents{state="running"}', 9, 5],
  ['wakeline_agents{state="failed"}', 1, 5],
  ['wakeline_successors_waiting', 0, 1],
  ['wakeline_agents_view_writer{pod="a"}', 1, 1],
  ['wakeline_agents_view_writer{pod="b"}', 0, 0],
  ['wakeline_worker_unsaved_replies', 0, 2],
  [NEAR, 0, 1],
  [REACHED, 0, 1],
  // Two replicas that give the same state must not add up.
  ['wakeline_budget_near{budget="team",pod="b"}', 0, 1],
  ['wakeline_budget_reached{budget="scout",pod="b"}', 0, 1],
  [unrecorded('cost'), 7, rising(1)],
  [unrecorded('transcript'), 7, rising(1)],
  ['wakeline_storage_days_left', 30, 6],
  ['wakeline_retention_failing{kind="run"}', 0, 1],
  ['wakeline_log_unwritable', 0, 1],
  ['wakeline_log_lost_events', 0, 4],
  ['wakeline_board_items{board="app",state="landed"}', 2, 2],
  ['wakeline_board_items{board="app",state="parked"}', 0, 1],
  ['wakeline_board_bundler_silence_seconds{board="app"}', 0, 1000],
  // A board with no work needs no bundler.
  ['wakeline_board_items{board="idle",state="landed"}', 0, 0],
  ['wakeline_board_bundler_silence_seconds{board="idle"}', 1e6, 1e6],
  ['wakeline_board_notices{board="app",kind="waiting"}', 1, 1],
  ['wakeline_board_notices{board="app",kind="fault"}', 0, 1],
  ['wakeline_board_oldest_item_age_seconds{board="app",state="ready"}', 1e6, 1e6],
  ['wakeline_board_oldest_item_age_seconds{board="app",state="bundled"}', 600, 90_000],
  ['wakeline_board_bundles_total{board="app",outcome="merged"}', rising(5), rising(1)],
  ['wakeline_board_bundles_total{board="app",outcome="split"}', rising(5), rising(2)],
  ['wakeline_board_bundles_total{board="app",outcome="rejected"}', rising(1), rising(2)],
  ['wakeline_schedule_firings_total{schedule="nightly",outcome="started"}', rising(1), 7],
  ['wakeline_schedule_firings_total{schedule="nightly",outcome="skipped"}', rising(1), rising(1)],
  ['wakeline_schedule_firings_total{schedule="nightly",outcome="missed"}', 7, rising(1)],
  ['wakeline_runs_declined', 0, 2],
  ['wakeline_schedule_overdue_seconds{schedule="nightly"}', 1, 700],
  ...OTHER_VIEWS.map((view) => [`wakeline_${view}_view_writer`, 1, 1]),
  ['wakeline_audit_view_writer', 1, 0],
  ['wakeline_agents_view_lag_events', 20, 20],
  ['wakeline_audit_view_lag_events', 20, 50_000],
  ['wakeline_agents_view_stalled', 0, 1],
  ['wakeline_audit_view_stalled', 0, 0],
  ['wakeline_audit_view_set_aside', 0, 1],
  ['wakeline_agents_view_quarantined', 0, 0],
  ['wakeline_audit_view_quarantined', 0, 1],
];
const WELL = Object.fromEntries(SERIES.map(([series, well]) => [series, well]));
const WRONG = Object.fromEntries(SERIES.map(([series, , wrong]) => [series, wrong]));

const VIEW_ALERTS = [
  'WakelineViewWithoutWriter',
  'WakelineViewBehind',
  'WakelineViewStalled',
  'WakelineViewSetAside',
  'WakelineEntityQuarantined',
];
const troubled = (view) => ({
  ...WELL,
  [`wakeline_${view}_view_writer`]: 0,
  [`wakeline_${view}_view_lag_events`]: 50_000,
  [`wakeline_${view}_view_stalled`]: 1,
  [`wakeline_${view}_view_set_aside`]: 1,
  [`wakeline_${view}_view_quarantined`]: 1,
});

/** The alerts whose conditions hold on these series, in a real Prometheus. It doesn't wait out their `for`. */
async function alertsOn(values) {
  let scrapes = 0;
  const exporter = createServer((_, response) => {
    scrapes++;
    const lines = Object.entries(values).filter(([, value]) => value !== undefined);
    // A sample with a time of its own outlasts a scrape that a busy machine makes too late.
    const line = ([series, value]) => `${series} ${value.call ? value(scrapes) : value} ${Date.now()}\n`;
    response.end(lines.map(line).join(''));
  }).listen(0, '127.0.0.1');
  defer(() => exporter.close().closeAllConnections());
  await once(exporter, 'listening');

  const config = {
    global: { scrape_interval: '200ms', evaluation_interval: '200ms' },
    rule_files: [RULES],
    scrape_configs: [{ job_name: 'test', static_configs: [{ targets: [`127.0.0.1:${exporter.address().port}`] }] }],
  };
  const address = `127.0.0.1:${await freePort()}`;
  const prometheus = new Child('prometheus', [
    `--config.file=${tempFile('prometheus.yml', JSON.stringify(config))}`,
    `--storage.tsdb.path=${tempDir()}`,
    `--web.listen-address=${address}`,
  ]);
  await prometheus.prints(/Server is ready/);
  const read = async (path) => (await new Api(`http://${address}/api/v1/`).get(path)).body.data;
  await until(async () => (await read('query?query=sum_over_time(up[1m])>3')).result.length > 0);
  const scrapedMs = Date.now();
  const rules = await until(async () => {
    const [{ rules }] = (await read('rules')).groups;
    return rules.every(({ lastEvaluation }) => Date.parse(lastEvaluation) > scrapedMs) && rules;
  });
  await prometheus.kill('SIGKILL');
  expect(rules.filter(({ health }) => health !== 'ok')).toEqual([]);
  expect(JSON.stringify(rules.map(({ alerts }) => alerts))).not.toMatch(/error expanding|<no value>/);
  return rules.filter(({ alerts }) => alerts.length > 0).map(({ name }) => name);
}

// Prometheus takes five seconds to find its targets, so the cases wait together.
it.concurrent.each([
  ['none when all is well', WELL, []],
  ['each when all is wrong', WRONG, ALERTS],
  ['the stale backup if none ever succeeded', { ...WELL, [SUCCEEDED]: undefined }, ['WakelineBackupStale']],
  [
    'the stale backup if there is no CronJob',
    { ...WELL, [SUCCEEDED]: undefined, [CREATED]: undefined },
    ['WakelineBackupStale'],
  ],
  ...OTHER_VIEWS.map((view) => [`those of views when only ${view} is in trouble`, troubled(view), VIEW_ALERTS]),
  ['the service that is down if it is the proxy', { ...WELL, [PROXIES]: 0 }, ['WakelineServiceDown']],
  [
    'only its own for a budget that is near, and for lost transcripts',
    { ...WELL, [NEAR]: 1, [unrecorded('transcript')]: rising(1) },
    ['WakelineBudgetNear', 'WakelineTranscriptsUnrecorded'],
  ],
  [
    'only its own for a budget that is reached, and for lost costs',
    { ...WELL, [REACHED]: 1, [unrecorded('cost')]: rising(1) },
    ['WakelineBudgetReached', 'WakelineCallCostsUnrecorded'],
  ],
  ['none before the first backup is due', { ...WELL, [SUCCEEDED]: undefined, [CREATED]: hoursAgo(0.5) }, []],
])('raises, of all the shipped alerts, %s', async (_, values, expected) => {
  expect(await alertsOn(values)).toEqual(expected);
});
