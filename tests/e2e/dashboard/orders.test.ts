import { startDev } from '@testing';
import { leave, Visit } from './visit.js';

afterEach(leave);

it('shows that an agent has no holder, keeps its failure visible, and names the agents that an order skips', async () => {
  const { api, url } = await startDev();
  await api.create('broken');
  await api.must('broken', 'transition', { to: 'failed', reason: 'out of memory' });
  await api.create('lonely', 'starting', 'running');
  const tab = await Visit.begin(url);

  await tab.button('Start broken').click();
  await tab.sees('No process holds broken. The order to start lapses');
  await tab.button('1 starting').waitFor();
  await tab.sees('broken failedout of memory', tab.card(/Needs attention/));

  await tab.field('Select all that match').check();
  await tab.button('Pause 1').click();
  await tab.sees('No process holds lonely');
  await tab.sees('Skipped broken (starting)');
});
