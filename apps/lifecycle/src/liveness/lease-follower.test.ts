import { defer, openLog, startNats, until } from '@testing';
import { agent } from '@wakeline/domain';
import { LeaseFollower } from './lease-follower.js';

const leaseOf = (id) => ({ id, ttlMs: 1000, via: 'nats' });
const entities = { load: async (_, id) => ({ state: { lease: leaseOf(`lease-of-${id}`) } }) };
let log;

beforeAll(async () => {
  log = await openLog(await startNats());
  await log.append('wakeline.log.agent.old', [Buffer.from('wakeline.agent.attached.v1')], 0);
  await log.append('wakeline.log.agent.new', [Buffer.from('wakeline.agent.attached.v1')], 0);
});

it('finds a lease that is older than what it reads by the heartbeat of its holder', async () => {
  const follower = new LeaseFollower(log, entities, agent, { position: 1, items: [] });
  defer(() => follower.stop());
  void follower.run(console.error);
  await until(() => follower.leases.size > 0);
  expect([...follower.leases.keys()]).toEqual(['new']);
  follower.onHeartbeat('old');
  await until(() => follower.leases.has('old'));
});

it('forgets a lease that has ended, but not the next lease of that entity', () => {
  const items = [{ id: 'a', dueMs: null, lease: leaseOf('second') }];
  const follower = new LeaseFollower(log, entities, agent, { position: 2, items });
  follower.forget('a', leaseOf('first'));
  expect(follower.leases.size).toBe(1);
  follower.forget('a', leaseOf('second'));
  expect(follower.leases.size).toBe(0);
});
