const PROFILE = { name: 'worker', version: '1', ephemeral: true, retireAfterMs: 3000 };

export async function act({ client, random, recentId }) {
  const id = recentId('agent');
  const verb = random.pick(['register', 'start', 'start', 'stop', 'pause', 'resume', 'release']);
  if (verb === 'register') return client.agents.register(id, PROFILE);
  if (verb === 'release') return client.agents.release(id);
  return client.agents[verb](id, { timeoutMs: random.between(500, 8000) });
}

/** The transition by which a holder carries out each order. */
const STATE_BY_ORDER = { start: 'running', resume: 'running', pause: 'paused', stop: 'stopped' };

export const work = {
  isWaiting: ({ order, lease }) => order !== null && lease === null,
  releaseVerb: 'detach',
  async claim({ client, name, random, pause }, id, { ttlMs, options }) {
    const { lease } = await client.agents.attach(id, { ttlMs, holder: name, host: name }, options);
    async function run(held) {
      for (let rounds = random.between(1, 10); rounds > 0 && !held.signal.aborted; rounds--) {
        const { order } = await client.agents.heartbeat(id, { lease });
        if (order) await client.agents.transition(id, { to: STATE_BY_ORDER[order], lease });
        await pause(1000, held.signal);
      }
      await held.release();
    }
    return { lease, run };
  },
};

/** A holder that has lost its lease may still report that it is gone. */
export const verbsOfFormerHolders = ['detach'];

/** Never two copies of one agent: after a lease has expired, someone must declare that its holder is gone. */
export function checkEvent({ name }, earlier) {
  if (name !== 'attached') return undefined;
  const expiry = earlier.findLastIndex(({ data }) => data.trigger === 'lease_expired');
  if (expiry < 0) return undefined;
  const isDeclaredGone = earlier.slice(expiry + 1).some((later) => ['released', 'detached'].includes(later.name));
  return isDeclaredGone ? undefined : 'starts a second copy beside a holder that may still run';
}

export function checkSettled({ order }) {
  return order ? `still has the order to ${order.verb}` : undefined;
}
