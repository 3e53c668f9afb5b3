import type { BoardBundle } from '@wakeline/domain';
import { Gathering } from './gather.js';
import type { Round } from './round.js';
import { Settling } from './settle.js';
import { Preempted } from './troubles.js';

const MAX_PASSES = 5;

/**
 * Takes every bundle as far as it can go, and bundles what is due by `nowMs`. Unblockers go first. One that lands during
 * another bundle's check stops that check, whose result the unblocker's merge would make stale anyway.
 */
export async function advance(round: Round, nowMs: number, canBundle: boolean): Promise<void> {
  const { clone } = round;
  const gathering = canBundle ? new Gathering(nowMs) : undefined;
  let passes = 0;
  while (passes < MAX_PASSES) {
    const { tip } = clone;
    try {
      await pass(round, gathering);
    } catch (error) {
      if (!(error instanceof Preempted)) throw error;
      round.say('an unblocker has landed, so the running check stops and is made again later');
      await clone.fetch();
      continue;
    }
    // A merge may mend the base, or make another bundle stale.
    if (clone.tip === tip) return;
    passes++;
  }
}

async function pass(round: Round, gathering: Gathering | undefined): Promise<void> {
  const { board } = round;
  const open = (await board.bundles()).filter(({ state }) => state === 'open');
  const unblockers = open.length > 0 ? await board.items({ state: 'bundled', unblocker: true }) : [];
  const isUrgent = ({ bundle }: BoardBundle): boolean => unblockers.some((item) => item.bundle === bundle);
  await settleAll(round, open.filter(isUrgent));
  await gathering?.unblockers(round);

  const yielding = { ...round, isPreempted: gathering && (() => gathering.hasUnblocker(round)) };
  await settleAll(
    yielding,
    open.filter((bundle) => !isUrgent(bundle)),
  );
  await gathering?.all(yielding);
}

async function settleAll(round: Round, bundles: readonly BoardBundle[]): Promise<void> {
  for (const bundle of bundles) await round.each(`bundle ${bundle.bundle}`, () => new Settling(round, bundle).run());
}
