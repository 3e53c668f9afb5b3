import { describeGrowth, formatBytes } from '@wakeline/domain';
import type { Finding, RetentionSummary, SetAsideSummary, StorageUsage, ViewStatus } from '@wakeline/domain';
import { describeLoss, describeSetAside, LOSS_REMEDY, type LogInfo } from '@wakeline/log';
import type { LossReport } from '../storage/loss-check.js';
import type { Varz } from '../storage/nats-monitor.js';
import { setAsideOf, type ViewStatuses } from './view-statuses.js';

const HIGH_LAG_EVENTS = 10_000;
const STORE_WARNING_SHARE = 0.8;
const STORE_PROBLEM_SHARE = 0.95;
const FEW_DAYS_LEFT = 14;
const MAX_NAMED_KINDS = 3;
const LOW_DISK_BYTES = 256 * 1024 * 1024;

/** Everything that `wakeline doctor` judges, as lifecycle has collected it. */
export interface InstallationFacts {
  version: string;
  stream: LogInfo;
  /** What nats-server's monitoring port reports, if that port is set and answers. */
  varz: Varz | undefined;
  check: LossReport;
  /** The disk of the data folder. Only `wakeline dev` has one. */
  disk?: { dir: string; freeBytes: number } | undefined;
  usage: StorageUsage;
  /** The retention rules, and by kind, why a rule's last sweep has failed. */
  retention: { rules: RetentionSummary[]; failures: ReadonlyMap<string, string> };
  /** Why the log can't be written, and what to do. */
  unwritable?: string | undefined;
  /** What the kinds have found in their own entities. */
  entityFindings: Finding[];
  /** Whether `WAKELINE_ACCESS` is `open`. */
  open: boolean;
  views: ViewStatuses;
}

type CheckResult = Omit<Finding, 'check'>;

const ok = (detail: string): CheckResult => ({ status: 'ok', detail });
const warning = (detail: string, remedy: string): CheckResult => ({ status: 'warning', detail, remedy });
const problem = (detail: string, remedy: string): CheckResult => ({ status: 'problem', detail, remedy });
const MAKE_ROOM = 'Grow the disk and raise max_file_store, or erase old work with `wakeline retention set`';
const SET_MONITOR_URL = "Set WAKELINE_NATS_MONITOR_URL on lifecycle to nats-server's monitoring port";

/** A service refuses to start on a server that is too old, so only the stream's setting can be wrong. */
function checkServerVersion({ version, stream }: InstallationFacts): CheckResult {
  const detail = `nats-server ${version}`;
  if (stream.config.allow_atomic) return ok(detail);
  return problem(
    `${detail}, but the stream takes no atomic batches`,
    'Restart lifecycle, which turns on allow_atomic for the stream WAKELINE',
  );
}

function checkFsync({ varz }: InstallationFacts): CheckResult {
  if (!varz) return warning('Unknown', SET_MONITOR_URL);
  if (varz.jetstream?.config?.sync_always) return ok('Each write is synced before it is acknowledged');
  return problem(
    'Acknowledged events can be lost when the power fails',
    "Set sync_interval: always in nats-server's jetstream block",
  );
}

function checkReplicas({ stream: { config, cluster } }: InstallationFacts): CheckResult {
  const behind = cluster?.replicas?.filter(({ offline, current }) => offline || !current).map(({ name }) => name) ?? [];
  if (behind.length > 0) {
    return problem(`Offline or behind: ${behind.join(', ')}`, 'Bring those NATS nodes back before another fails');
  }
  if (config.num_replicas > 1) return ok(`${config.num_replicas} copies of the log, all current`);
  return warning('One copy of the log', 'Run `wakeline backup` on a schedule, or keep the log on three NATS nodes');
}

function checkDisk({ varz, stream, disk: dataDisk, unwritable }: InstallationFacts): CheckResult {
  if (unwritable) return problem("The log can't be written", unwritable);
  if (dataDisk && dataDisk.freeBytes < LOW_DISK_BYTES) {
    return warning(`The disk of ${dataDisk.dir} has only ${formatBytes(dataDisk.freeBytes)} free`, 'Make room on it');
  }
  const used = varz?.jetstream?.stats?.storage;
  const max = varz?.jetstream?.config?.max_storage;
  if (used === undefined || !max) {
    return warning(`The log is ${formatBytes(stream.state.bytes)}; the room left is unknown`, SET_MONITOR_URL);
  }
  const detail = `${formatBytes(used)} used of the ${formatBytes(max)} that JetStream may use`;
  if (used < STORE_WARNING_SHARE * max) return ok(detail);
  return used < STORE_PROBLEM_SHARE * max ? warning(detail, MAKE_ROOM) : problem(detail, MAKE_ROOM);
}

function checkSpace({ usage }: InstallationFacts): CheckResult {
  const { stores, kinds, views, daysLeft } = usage;
  const kindBytes = kinds.reduce((sum, { bytes }) => sum + bytes, 0);
  const viewBytes = views.reduce((sum, { bytes }) => sum + bytes, 0);
  const shares = kinds
    .slice(0, MAX_NAMED_KINDS)
    .map(({ kind, bytes }) => `${kind} ${Math.round((100 * bytes) / kindBytes)}%`);

  const log = shares.length > 0 ? `${formatBytes(stores.log)} (${shares.join(', ')})` : formatBytes(stores.log);
  const detail = `Log ${log}, blobs ${formatBytes(stores.blobs)}, views ${formatBytes(viewBytes)}. ${describeGrowth(usage)}`;
  return daysLeft !== null && daysLeft < FEW_DAYS_LEFT ? warning(detail, MAKE_ROOM) : ok(detail);
}

function checkLostEvents({ check: { loss, checkedThrough }, stream }: InstallationFacts): CheckResult {
  if (loss) return problem(describeLoss(loss), LOSS_REMEDY);
  if (checkedThrough === undefined) return ok('Each position has its event, or a record of why it has none');
  return warning(`Checked up to position ${checkedThrough} of ${stream.state.last_seq}`, 'Ask again in a while');
}

/** Tables are set aside if they have events that the log lacks. That is no loss if a later restore is the cause. */
function checkSetAside(all: SetAsideSummary[]): CheckResult {
  const lost = all.filter(({ beforeRestore }) => !beforeRestore);
  if (lost.length > 0) return problem(`Events are lost: ${describeSetAside(lost)}`, LOSS_REMEDY);
  const remedy = 'Copy what you need from those tables; `wakeline system accept main` drops them';
  return warning(`Since the restore, ${describeSetAside(all)}`, remedy);
}

function checkRetention({ stream: { config }, retention }: InstallationFacts): CheckResult {
  const limits = (['max_age', 'max_msgs', 'max_bytes', 'max_msgs_per_subject'] as const).filter(
    (name) => config[name] > 0,
  );
  if (limits.length > 0) {
    return problem(`The stream drops events, by ${limits.join(' and ')}`, 'Take that limit off the stream WAKELINE');
  }

  const failures = [...retention.failures].map(([kind, error]) => `The rule for ${kind} erases nothing: ${error}`);
  if (failures.length > 0) return warning(failures.join('. '), 'Mend that cause, and the rule goes on by itself');

  const activeRules = retention.rules.filter(({ state }) => state === 'active');
  const terms = activeRules.map(({ id, keep, archive }) => `${id} after ${keep}${archive ? ' (archived)' : ''}`);
  return ok(terms.length > 0 ? `Rules erase ${terms.join(', ')}` : 'Events are kept for ever');
}

function checkProgress({ lag, stall, unready, rebuild }: ViewStatus): CheckResult {
  if (stall) return problem(`Stalled: ${stall}`, 'Upgrade its service; if that is the latest release, report this');
  if (unready) {
    return problem(`It can't answer: ${unready}`, 'Wait if it is catching up; otherwise repair its database');
  }
  const detail = `${lag} events behind${rebuild ? `; a rebuild is at ${rebuild.position} of ${rebuild.of}` : ''}`;
  return lag < HIGH_LAG_EVENTS
    ? ok(detail)
    : warning(detail, 'Wait if it is catching up; otherwise give Postgres more resources');
}

function checkView(name: string, status: ViewStatus | string): Finding[] {
  if (typeof status === 'string') {
    return [{ check: `${name} view`, ...problem(status, 'Start its service, and check that it can reach Postgres') }];
  }
  const { quarantined, quarantinedCount } = status;
  const more = quarantinedCount > quarantined.length ? [`${quarantinedCount - quarantined.length} more entities`] : [];
  const remedy = 'Run `wakeline verify`. Remove a foreign message with `wakeline doctor --remove POSITION`';
  return [
    { check: `${name} view`, ...checkProgress(status) },
    ...[...quarantined, ...more].map((why) => ({ check: 'quarantine', ...problem(`Quarantined: ${why}`, remedy) })),
  ];
}

function checkAccess({ open }: InstallationFacts): Finding[] {
  if (!open) return [];
  const detail = 'Open: anyone who can reach Wakeline is an admin';
  return [{ check: 'access', ...warning(detail, 'Set WAKELINE_ADMIN_TOKEN_SHA256 or an issuer') }];
}

/** Turns the facts about an installation into the findings of `wakeline doctor`, each with its remedy. */
export function diagnose(facts: InstallationFacts): Finding[] {
  const tablesSetAside = setAsideOf(facts.views);
  const findings: Finding[] = [
    { check: 'server version', ...checkServerVersion(facts) },
    { check: 'fsync', ...checkFsync(facts) },
    { check: 'replicas', ...checkReplicas(facts) },
    { check: 'disk', ...checkDisk(facts) },
    { check: 'space', ...checkSpace(facts) },
    { check: 'retention', ...checkRetention(facts) },
    { check: 'events', ...checkLostEvents(facts) },
    ...(tablesSetAside.length > 0 ? [{ check: 'set aside', ...checkSetAside(tablesSetAside) }] : []),
    ...facts.views.flatMap(([name, status]) => checkView(name, status)),
    ...facts.entityFindings,
    ...checkAccess(facts),
  ];
  // Several views can report the same foreign message, so equal findings are given once.
  const distinct = new Map(findings.map((finding) => [finding.check + finding.detail, finding]));
  return [...distinct.values()];
}
