// The example runs of `wakeline dev --demo`: two blueprints, and the skills that their steps use.
import type { Blueprint } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import type { Skill } from '@wakeline/workflows';
import { readFreeBytes } from './free-bytes.js';

const MIB = 2 ** 20;

const BLUEPRINTS: Blueprint[] = [
  {
    id: 'disk-report',
    goal: "Report the room on the log's disk, and how it has changed",
    steps: [
      { id: 'measure', skill: 'demo-free-mib' },
      {
        id: 'compare',
        skill: 'demo-compare',
        input: { now: '${{ steps.measure.output }}', before: '${{ memory.free || null }}' },
      },
    ],
    reflect: { expect: [{ step: 'compare', contains: 'MiB' }] },
    remember: { free: '${{ steps.measure.output }}' },
  },
  {
    id: 'second-look',
    goal: 'Show a retry, and a step that waits for a person',
    steps: [
      { id: 'stumble', skill: 'demo-stumble', retries: 1, backoffMs: 100 },
      { id: 'measure', skill: 'demo-free-mib', approval: 'May it measure the disk?' },
    ],
  },
];

/** Creates the skills that the demo's blueprints use, for the worker of `wakeline dev`. */
export function createDemoSkills(dataDir: string): Record<string, Skill> {
  return {
    async 'demo-free-mib'() {
      const freeBytes = await readFreeBytes(dataDir);
      return Math.floor(freeBytes / MIB);
    },
    'demo-compare'({ now, before }: { now: number; before: string | null }) {
      return before === null ? `${now} MiB are free` : `${now} MiB are free; at the last run, ${before} were`;
    },
    'demo-stumble'(_, { attempt }) {
      if (attempt > 1) return 'it worked this time';
      const error = new Error("the demo's step is failing on purpose, to show a retry");
      // The worker logs the stack of a skill's error for whoever must fix the skill, and this skill needs no fix.
      error.stack = undefined;
      throw error;
    },
  };
}

/** Publishes each blueprint and starts a run of it, such as `disk-report-3`, unless its latest run has not ended. */
export async function startDemoRuns(client: Client, pool: string): Promise<void> {
  for (const definition of BLUEPRINTS) {
    const published = await client.blueprints.publish(definition.id, { definition });
    const { id, succeeded, failed } = published.entity;
    const { items } = await client.runs.list({ blueprint: id, limit: 1 });
    const [latestRun] = items;
    if (latestRun && !latestRun.outcome) continue;

    const latestRunNumber = Number(/-(\d+)$/.exec(latestRun?.id ?? '')?.[1] ?? 0);
    const runNumber = Math.max(succeeded + failed, latestRunNumber) + 1;
    await client.runs.start(`${id}-${runNumber}`, { blueprint: id, pool });
  }
}
