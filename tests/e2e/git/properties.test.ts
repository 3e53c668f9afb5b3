import { startDev } from '@testing';
import { Site } from '@testing/site';
import { land, pop } from '@wakeline/boards';
import { isHeld } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';

const dev = await startDev();
const client = new Client({ url: dev.url });
const ITEMS = ['1', '2', '3', '4', 'bad'];

/** Effects under which that many git calls go through, and then `run` of them take effect and are reported as failed. */
function failing([after, run]) {
  let calls = 0;
  return { after: () => (++calls > after && calls <= after + run ? Promise.reject(new Error('Injected')) : undefined) };
}

async function work(site, dir, agent, effects, { vanish = false } = {}) {
  const taken = await pop(site.board(dir, effects), agent);
  if (!taken) return;
  await site.commit(dir, { [`${taken.item}.txt`]: `${taken.item} ${crypto.randomUUID().replaceAll('bad', '')}` });
  if (!vanish) await land(site.board(dir, effects), agent);
}

const fault = fc.tuple(fc.nat(40), fc.constantFrom(0, 1, 1, 3, Infinity));
const step = fc.tuple(fc.constantFrom('work', 'work', 'vanish', 'bundle', 'delete', 'push'), fault, fault);

it(
  'keeps each landed commit reachable, frees every agent and merges all good work, whatever fails',
  () =>
    fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 8 }), async (steps) => {
        const site = await Site.open(client, dev.url);
        const dirs = { ann: await site.clone('ann'), bob: await site.clone('bob') };
        for (const item of ITEMS) await client.boards.add(site.id, { item, title: item });
        const check = async () => {
          const items = Object.values(await site.items());
          const holders = items.filter(isHeld).map(({ agent }) => agent);
          expect(new Set(holders).size).toBe(holders.length);
          const { items: events } = await client.boards.events(site.id, { type: 'wakeline.board.landed.v1' });
          for (const { event } of events)
            expect(await site.onRemote('for-each-ref', '--contains', event.data.commit)).not.toBe('');
        };
        const deleteBranches = async () => {
          for (const branch of await site.branches())
            if (branch !== 'trunk') await site.onRemote('branch', '-D', branch);
        };

        for (const [at, [verb, one, two]] of steps.entries()) {
          const other = {
            bundle: () => site.bundle(failing([two[0] * 2, two[1]])),
            delete: deleteBranches,
            push: () => site.toBase({ [`base-${at}.txt`]: 'good' }),
          }[verb];
          // The operations here may fail in any way. Only the state that they leave is checked.
          await Promise.allSettled([
            work(site, dirs.ann, 'ann', failing(one), { vanish: verb === 'vanish' }),
            other ? other() : work(site, dirs.bob, 'bob', failing(two)),
          ]);
          await check();
        }

        // The agents ann and bob never come back.
        const dir = await site.clone('cy');
        for (
          let turns = 0, states = {};
          Object.values(states).join() !== 'merged,merged,merged,merged,parked';
          turns++
        ) {
          expect([turns, states]).toEqual([Math.min(turns, 30), states]);
          await client.boards.configure(site.id, { abandonAfterMs: 1000 });
          await site.bundle();
          while (Object.values((states = await site.states())).includes('ready')) await work(site, dir, 'cy', {});
          await check();
        }
        expect((await site.files()).filter((name) => !/^(base|shared)/.test(name))).toEqual(
          ITEMS.slice(0, 4).map((item) => `${item}.txt`),
        );
      }),
      { numRuns: Number(process.env.PROPERTY_RUNS ?? 3), endOnFailure: true },
    ),
  900_000,
);
