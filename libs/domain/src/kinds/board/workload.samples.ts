const BOARD = 'app';
const AGENTS = ['ann', 'bob', 'cy'];

export async function act({ client: { boards }, random, recentId }) {
  const choice = random.next();
  if (choice < 0.1) return boards.create(BOARD);
  if (choice < 0.4) return boards.add(BOARD, { item: `${recentId('item')}-${random.between(1, 5)}`, title: 'Fix it' });
  const agent = random.pick(AGENTS);
  const { item, assignment } = await boards.pop(BOARD, { agent });
  if (!item) return undefined;
  if (choice < 0.8) return boards.release(BOARD, { agent, item, assignment });
  return boards.land(BOARD, { agent, item, assignment, commit: 'a'.repeat(40) });
}

/** A bundler with nothing to do but hold the board for a while. */
export const work = {
  isWaiting: ({ bundler }) => bundler === null,
  releaseVerb: 'resign',
  async claim({ client, name, random, pause }, id, { ttlMs, options }) {
    const { lease } = await client.boards.claim(id, { worker: name, ttlMs }, options);
    async function run(held) {
      await pause(random.between(1000, 30_000), held.signal);
      await held.release();
    }
    return { lease, run };
  },
};

/** An agent has one item, and an item has one agent. */
export function checkEvent({ name, data }, earlier) {
  if (name !== 'assigned') return undefined;
  const holders = new Map();
  for (const before of earlier) {
    if (before.name === 'assigned') holders.set(before.data.item, before.data.agent);
    if (before.name === 'landed' || before.name === 'returned') holders.delete(before.data.item);
  }
  if (holders.has(data.item)) return `gives ${data.item} to a second agent`;
  return [...holders.values()].includes(data.agent) ? `gives ${data.agent} a second item` : undefined;
}
