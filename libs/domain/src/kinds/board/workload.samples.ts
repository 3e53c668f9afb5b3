// What simulated users and workers do with boards, and the invariants that the simulator checks.
// `tests/simulation/workload.ts` describes each export.
const BOARD_ID = 'app';
const AGENTS = ['ann', 'bob', 'cy'];

export async function act({ client: { boards }, random, recentId }) {
  const choice = random.next();
  if (choice < 0.1) return boards.create(BOARD_ID);
  if (choice < 0.4)
    return boards.add(BOARD_ID, { item: `${recentId('item')}-${random.between(1, 5)}`, title: 'Fix it' });

  const agent = random.pick(AGENTS);
  const { item, assignment } = await boards.pop(BOARD_ID, { agent });
  if (!item) return undefined;
  if (choice < 0.8) return boards.release(BOARD_ID, { agent, item, assignment });
  return boards.land(BOARD_ID, { agent, item, assignment, commit: 'a'.repeat(40) });
}

/** A bundler with nothing to do but hold the board for a while. */
export const work = {
  isWaiting: ({ bundler }) => bundler === null,
  releaseVerb: 'resign',
  async claim({ client, name, random, pause }, id, { ttlMs, options }) {
    const { lease } = await client.boards.claim(id, { worker: name, ttlMs }, options);
    async function run(heldLease) {
      await pause(random.between(1000, 30_000), heldLease.signal);
      await heldLease.release();
    }
    return { lease, run };
  },
};

/**
 * An agent holds at most one item, and an item has at most one agent. Returns how the event breaks that, if it does.
 */
export function checkEvent({ name, data }, earlier) {
  if (name !== 'assigned') return undefined;
  const agentByItem = new Map();
  for (const earlierEvent of earlier) {
    if (earlierEvent.name === 'assigned') agentByItem.set(earlierEvent.data.item, earlierEvent.data.agent);
    if (earlierEvent.name === 'landed' || earlierEvent.name === 'returned') agentByItem.delete(earlierEvent.data.item);
  }
  if (agentByItem.has(data.item)) return `gives ${data.item} to a second agent`;
  return [...agentByItem.values()].includes(data.agent) ? `gives ${data.agent} a second item` : undefined;
}
