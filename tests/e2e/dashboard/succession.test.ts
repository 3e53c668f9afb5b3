import { FAMILY, startDev, wakeline } from '@testing';
import { leave, Visit } from './visit.js';

afterEach(leave);

it('shows why a successor waits, and lets an operator allow it to start', async () => {
  const { api, url } = await startDev();
  await api.create('indexer');
  await api.must('indexer', 'attach', { ttlMs: 1000, holder: 'far:7', host: 'far' });
  await api.reaches('indexer', 'failed');
  const tab = await Visit.begin(url, 'agents/indexer');
  await tab.sees('A successor on another host would wait');

  const successor = wakeline(['exec', '--url', url, '--id', 'indexer', '--', ...FAMILY]);
  await tab.sees('A successor waits. far:7 may be cut off');
  await tab.isSound();
  await tab.go('');
  await tab.sees(/indexer has a successor that waits.*far:7 may be cut off.*--take-over/, tab.card(/Needs attention/));
  expect(successor.stdout).toBe('');
  await tab.button('Release indexer').click();
  await tab.confirm();
  await successor.prints(/pids/);
  await tab.sees('Nothing needs attention');
});
