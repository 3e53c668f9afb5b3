// Measures the latency of `pop` when many agents pop from one board at once. docs/internals/performance.md gives the
// method.
import assert from 'node:assert/strict';
import { Client } from '@wakeline/sdk';
import { cleanUp } from '../tests/support/scope.js';
import { startDurableDev } from './support/servers.js';
import { percentilesOf } from './support/statistics.js';

const AGENTS = Array.from({ length: 50 }, (_, index) => `agent-${index}`);
const ITEM_COUNT = 1000;
const ITEM_BODY = 'x'.repeat(500);
const FAKE_COMMIT = 'c'.repeat(40);

const dev = await startDurableDev();
const { boards } = new Client({ url: dev.url });

async function createFullBoard(id: string): Promise<void> {
  await boards.create(id);
  for (let index = 0; index < ITEM_COUNT; index++) {
    await boards.add(id, { item: `i${index}`, title: `Item ${index}`, body: ITEM_BODY });
  }
  // This query waits until the view has all the items.
  await boards.get(id);
}

/**
 * In each wave, all agents pop at the same moment and then land their items. The waves continue until the board is
 * empty.
 */
async function measureBoard(id: string): Promise<Record<string, object>> {
  await createFullBoard(id);
  const popTimesMs: number[] = [];
  const popAndReadTimesMs: number[] = [];
  const poppedItems = new Set<string>();

  async function popAndRead(agent: string): Promise<{ agent: string; item: string }> {
    const beganMs = performance.now();
    const { item } = await boards.pop(id, { agent });
    popTimesMs.push(performance.now() - beganMs);
    assert(item !== null && !poppedItems.has(item), `${item} was given twice`);
    poppedItems.add(item);

    const { items } = await boards.items(id, { item }, { stale: true });
    assert.equal(items[0]?.title, `Item ${item.slice(1)}`);
    popAndReadTimesMs.push(performance.now() - beganMs);
    return { agent, item };
  }

  while (poppedItems.size < ITEM_COUNT) {
    const assignments = await Promise.all(AGENTS.map(popAndRead));
    await Promise.all(assignments.map(({ agent, item }) => boards.land(id, { agent, item, commit: FAKE_COMMIT })));
  }

  assert.equal((await boards.get(id)).landed, ITEM_COUNT);
  return {
    [`${id}: pop`]: percentilesOf(popTimesMs),
    [`${id}: pop, and read its text`]: percentilesOf(popAndReadTimesMs),
  };
}

try {
  const coldRows = await measureBoard('cold');
  const warmRows = await measureBoard('warm');
  console.table({ ...coldRows, ...warmRows });
} finally {
  await cleanUp();
}
