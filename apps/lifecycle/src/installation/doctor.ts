import type { StreamInfo } from '@nats-io/jetstream';
import type { Finding, SetAside, ViewStatus } from '@wakeline/domain';
import { describeLoss, describeSetAside, LOSS_REMEDY } from '@wakeline/log';
import type { LossReport } from '../storage/loss-check.js';
import type { Varz } from '../storage/nats-monitor.js';
import { setAsideOf, type ViewStatuses } from './view-statuses.js';

const LAG_EVENTS = 10_000;
const LOW_DISK_BYTES = 256 * 1024 * 1024;

export interface Facts {
  version: string;
  stream: Pick<StreamInfo, 'config' | 'state' | 'cluster'>;
  varz: Varz | undefined;
  check: LossReport;
  /** For `dev`: the disk of its data folder. */
  disk?: { dir: string; freeBytes: number } | undefined;
  /** Why the log can't be written, and what to do. */
  unwritable?: string | undefined;
  /** What the kinds have found in their own entities. */
  entityFindings: Finding[];
  /** Whether `WAKELINE_ACCESS` is `open`. */
  open: boolean;
  views: ViewStatuses;
}

type Verdict = Omit<Finding, 'check'>;

const ok = (detail: string): Verdict => ({ status: 'ok', detail });
const warning = (detail: string, remedy: string): Verdict => ({ status: 'warning', detail, remedy });
const problem = (detail: string, remedy: string): Verdict => ({ status: 'problem', detail, remedy });
const MONITOR = "Set WAKELINE_NATS_MONITOR_URL on lifecycle to nats-server's monitoring port";

function size(bytes: number): string {
  return bytes < 2 ** 30 ? `${(bytes / 2 ** 20).toFixed(1)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

/** A service refuses to start on a server that is too old, so only the stream's setting can be wrong. */
function serverVersion({ version, stream }: Facts): Verdict {
  const detail = `nats-server ${version}`;
  if (stream.config.allow_atomic) return ok(detail);
  return problem(
    `${detail}, but the stream takes no atomic batches`,
    'Restart lifecycle, which turns on allow_atomic for the stream WAKELINE',
  );
}

function fsync({ varz }: Facts): Verdict {
  if (!varz) return warning('Unknown', MONITOR);
  if (varz.jetstream?.config?.sync_always) return ok('Each write is synced before it is acknowledged');
  return problem(
    'Acknowledged events can be lost when the power fails',
    "Set sync_interval: always in nats-server's jetstream block",
  );
}

function replicas({ stream: { config, cluster } }: Facts): Verdict {
  const behind = cluster?.replicas?.filter(({ offline, current }) => offline || !current).map(({ name }) => name) ?? [];
  if (behind.length > 0)
    return problem(`Offline or behind: ${behind.join(', ')}`, 'Bring those NATS nodes back before another fails');
  if (config.num_replicas > 1) return ok(`${config.num_replicas} copies of the log, all current`);
  return warning('One copy of the log', 'Run `wakeline backup` on a schedule, or keep the log on three NATS nodes');
}

function disk({ varz, stream, disk: own, unwritable }: Facts): Verdict {
  if (unwritable) return problem("The log can't be written", unwritable);
  if (own && own.freeBytes < LOW_DISK_BYTES)
    return warning(`The disk of ${own.dir} has only ${size(own.freeBytes)} free`, 'Make room on it');
  const used = varz?.jetstream?.stats?.storage;
  const most = varz?.jetstream?.config?.max_storage;
  if (used === undefined || !most)
    return warning(`The log is ${size(stream.state.bytes)}; the room left is unknown`, MONITOR);
  const detail = `${size(used)} used of the ${size(most)} that JetStream may use`;
  return used < 0.8 * most
    ? ok(detail)
    : (used < 0.95 * most ? warning : problem)(detail, 'Grow the disk, and raise max_file_store');
}

function events({ check: { loss, checkedThrough }, stream }: Facts): Verdict {
  if (loss) return problem(describeLoss(loss), LOSS_REMEDY);
  if (checkedThrough === undefined) return ok('Each position has its event, or a record of why it has none');
  return warning(`Checked up to position ${checkedThrough} of ${stream.state.last_seq}`, 'Ask again in a while');
}

function setAside(all: SetAside[]): Verdict {
  const lost = all.filter(({ beforeRestore }) => !beforeRestore);
  if (lost.length > 0) return problem(`Events are lost: ${describeSetAside(lost)}`, LOSS_REMEDY);
  const remedy = 'Copy what you need from those tables; `wakeline system accept main` drops them';
  return warning(`Since the restore, ${describeSetAside(all)}`, remedy);
}

function retention({ stream: { config } }: Facts): Verdict {
  const limits = (['max_age', 'max_msgs', 'max_bytes', 'max_msgs_per_subject'] as const).filter(
    (name) => config[name] > 0,
  );
  return limits.length > 0
    ? problem(`The stream drops events, by ${limits.join(' and ')}`, 'Take that limit off the stream WAKELINE')
    : ok('Events are kept for good');
}

function progress({ lag, stall, unready, rebuild }: ViewStatus): Verdict {
  if (stall) return problem(`Stalled: ${stall}`, 'Upgrade its service; if that is the latest release, report this');
  if (unready) return problem(`It can't answer: ${unready}`, 'Wait if it is catching up; otherwise mend its database');
  const detail = `${lag} events behind${rebuild ? `; a rebuild is at ${rebuild.position} of ${rebuild.of}` : ''}`;
  return lag < LAG_EVENTS
    ? ok(detail)
    : warning(detail, 'Wait if it is catching up; otherwise give Postgres more resources');
}

function view(name: string, status: ViewStatus | string): Finding[] {
  if (typeof status === 'string')
    return [{ check: `${name} view`, ...problem(status, 'Start its service, and check that it can reach Postgres') }];
  const { quarantined, quarantinedCount } = status;
  const more = quarantinedCount > quarantined.length ? [`${quarantinedCount - quarantined.length} more entities`] : [];
  const remedy = 'Run `wakeline verify`. Remove a foreign message with `wakeline doctor --remove POSITION`';
  return [
    { check: `${name} view`, ...progress(status) },
    ...[...quarantined, ...more].map((why) => ({ check: 'quarantine', ...problem(`Quarantined: ${why}`, remedy) })),
  ];
}

export function diagnose(facts: Facts): Finding[] {
  const open = warning(
    'Open: anyone who can reach Wakeline is an admin',
    'Set WAKELINE_ADMIN_TOKEN_SHA256 or an issuer',
  );
  const kept = setAsideOf(facts.views);
  const all: Finding[] = [
    ...Object.entries({ 'server version': serverVersion, fsync, replicas, disk, retention, events }).map(
      ([check, judge]) => ({
        check,
        ...judge(facts),
      }),
    ),
    ...(kept.length > 0 ? [{ check: 'set aside', ...setAside(kept) }] : []),
    ...facts.views.flatMap(([name, status]) => view(name, status)),
    ...facts.entityFindings,
    ...(facts.open ? [{ check: 'access', ...open }] : []),
  ];
  // Each view finds the same invalid message.
  return [...new Map(all.map((finding) => [finding.check + finding.detail, finding])).values()];
}
