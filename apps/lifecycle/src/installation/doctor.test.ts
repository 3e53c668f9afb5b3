import { board, system } from '@wakeline/domain';
import { Given } from '@testing/given';
import { diagnose } from './doctor.js';

const level = { lag: 0, stall: null, unready: null, setAside: [], quarantined: [], quarantinedCount: 0, rebuild: null };
const config = {
  num_replicas: 3,
  allow_atomic: true,
  max_age: 0,
  max_msgs: -1,
  max_bytes: -1,
  max_msgs_per_subject: -1,
};
const stream = { config, state: { bytes: 10 }, cluster: { replicas: [{ name: 'n2', current: true }] } };
const varz = (sync_always, storage) => ({
  jetstream: { config: { sync_always, max_storage: 100 }, stats: { storage } },
});
const usage = { stores: { log: 3 * 2 ** 20, blobs: 0 }, bytesPerDay: null, daysLeft: null, kinds: [], views: [] };
const sound = {
  usage,
  retention: { rules: [], failures: new Map() },
  version: '2.15.1',
  stream,
  varz: varz(true, 10),
  check: {},
  entityFindings: [],
  views: [['agents', level]],
};
const kept = { schema: 'kept', from: 3, through: 4, beforeRestore: false };
const idleBoard = new Given(board, 'app').do('create').state;
const faultyBoard = { ...idleBoard, notices: [{ key: 'remote', kind: 'fault', message: 'origin is gone' }] };
const unservedBoard = { ...idleBoard, lastBundler: { worker: 'w', fellSilent: true } };
const flagged = (facts) => diagnose({ ...sound, ...facts }).filter(({ status }) => status !== 'ok');

it('finds nothing wrong with a healthy installation', () => expect(flagged({})).toEqual([]));

it.each([
  [{ stream: { ...stream, config: { ...config, allow_atomic: false } } }, 'server version', 'problem'],
  [{ varz: varz(false, 10) }, 'fsync', 'problem'],
  [{ varz: varz(true, 85) }, 'disk', 'warning'],
  [{ varz: varz(true, 96) }, 'disk', 'problem'],
  [{ stream: { ...stream, cluster: { replicas: [{ name: 'n2', offline: true }] } } }, 'replicas', 'problem'],
  [{ stream: { ...stream, config: { ...config, max_age: 5 } } }, 'retention', 'problem'],
  [{ views: [['agents', { ...level, lag: 50_000 }]] }, 'agents view', 'warning'],
  [{ views: [['agents', { ...level, stall: 'a newer event' }]] }, 'agents view', 'problem'],
  [{ views: [['agents', 'its service is down']] }, 'agents view', 'problem'],
  [{ views: [['agents', { ...level, unready: 'no space left on device' }]] }, 'agents view', 'problem'],
  [{ views: [['agents', { ...level, setAside: [kept] }]] }, 'set aside', 'problem'],
  [{ views: [['agents', { ...level, setAside: [{ ...kept, beforeRestore: true }] }]] }, 'set aside', 'warning'],
  [{ check: { loss: { count: 1, among: [[3, 4]] } } }, 'events', 'problem'],
  [{ check: { checkedThrough: 5 } }, 'events', 'warning'],
  [{ unwritable: 'The store is full' }, 'disk', 'problem'],
  [{ disk: { dir: 'data', freeBytes: 1e7 } }, 'disk', 'warning'],
  [{ entityFindings: board.diagnose(faultyBoard, 0) }, 'board app', 'problem'],
  [{ entityFindings: board.diagnose(unservedBoard, 0) }, 'board app', 'warning'],
  [{ entityFindings: system.diagnose({ workersHeld: true }) }, 'workers', 'warning'],
  [{ usage: { ...usage, bytesPerDay: 1e9, daysLeft: 13 } }, 'space', 'warning'],
  [{ retention: { rules: [], failures: new Map([['run', 'the folder is full']]) } }, 'retention', 'warning'],
  [{ open: true }, 'access', 'warning'],
])('reports %j, with a remedy', (facts, check, status) => {
  expect(flagged(facts)).toEqual([{ check, status, detail: expect.any(String), remedy: expect.any(String) }]);
});

it("warns about what it can't see, and doesn't call it healthy", () => {
  expect(flagged({ varz: undefined }).map(({ check }) => check)).toEqual(['fsync', 'disk']);
});

it('says what uses the space, how long the room lasts, and what the rules erase', () => {
  const kinds = [
    { kind: 'run', bytes: 300 },
    { kind: 'agent', bytes: 100 },
  ];
  const rules = [
    { id: 'run', state: 'active', keep: '30d' },
    { id: 'call', state: 'removed', keep: '1d' },
  ];
  const findings = diagnose({
    ...sound,
    usage: { ...usage, kinds, views: [{ bytes: 2048 }], bytesPerDay: 2 ** 30, daysLeft: 20.7 },
    retention: { rules, failures: new Map() },
  });
  const detailOf = (name) => findings.find(({ check }) => check === name).detail;
  expect(detailOf('space')).toBe(
    'Log 3.0 MiB (run 75%, agent 25%), blobs 0 B, views 2.0 KiB. The stores grow by 1.0 GiB a day, which leaves 20 days',
  );
  expect(detailOf('retention')).toBe('Rules erase run after 30d');
});
