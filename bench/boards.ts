// Many agents popping at once from one board. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { Client } from '@wakeline/sdk';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp } from '../tests/support/scope.js';
import { startDev } from '../tests/support/stack.js';
import { spread } from './spread.js';

const [AGENTS, ITEMS] = [50, 1000];
const COMMIT = 'c'.repeat(40);

const dev = await startDev({ env: { WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) } });
assert(!dev.child.stderr.includes('can lose acknowledged events'), 'This nats-server does not sync each write');
const client = new Client({ url: dev.url });
const agents = Array.from({ length: AGENTS }, (_, index) => `agent-${index}`);

/** In each wave all the agents pop at the same moment, and then land, until the board is empty. */
async function measure(id: string): Promise<Record<string, object>> {
  await client.boards.create(id);
  for (let index = 0; index < ITEMS; index++)
    await client.boards.add(id, { item: `i${index}`, title: `Item ${index}`, body: 'x'.repeat(500) });
  await client.boards.get(id);
  const [pops, reads, given] = [[] as number[], [] as number[], new Map<string, string>()];
  async function pop(agent: string): Promise<string> {
    const beganMs = performance.now();
    const { item } = await client.boards.pop(id, { agent });
    pops.push(performance.now() - beganMs);
    assert(item !== null && !given.has(item), `${item} was given twice`);
    given.set(item, agent);
    assert.equal((await client.boards.items(id, { item }, { stale: true })).items[0]?.title, `Item ${item.slice(1)}`);
    reads.push(performance.now() - beganMs);
    return item;
  }
  while (given.size < ITEMS) {
    const items = await Promise.all(agents.map(pop));
    await Promise.all(
      agents.map((agent, at) => client.boards.land(id, { agent, item: items[at] ?? '', commit: COMMIT })),
    );
  }
  assert.equal((await client.boards.get(id)).landed, ITEMS);
  return { [`${id}: pop`]: spread(pops), [`${id}: pop, and read its text`]: spread(reads) };
}

try {
  console.table({ ...(await measure('cold')), ...(await measure('warm')) });
} finally {
  await cleanUp();
}
