import { statfs } from 'node:fs/promises';
import type { Blueprint } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import type { Skill } from '@wakeline/workflows';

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

export function demoSkills(dir: string): Record<string, Skill> {
  return {
    'demo-free-mib': () => statfs(dir).then(({ bavail, bsize }) => Math.floor((bavail * bsize) / 2 ** 20)),
    'demo-compare': ({ now, before }: { now: number; before: string | null }) =>
      `${now} MiB are free${before === null ? '' : `; at the last run, ${before} were`}`,
    'demo-stumble'(_, { attempt }) {
      if (attempt > 1) return 'it worked this time';
      const error = new Error("the demo's step is failing on purpose, to show a retry");
      // The worker logs the stack of a skill's error for whoever must mend the skill, and this one needs no mending.
      error.stack = undefined;
      throw error;
    },
  };
}

/** Each start of the demo adds a run of each, unless its last one has not ended. */
export async function startDemoRuns(client: Client, pool: string): Promise<void> {
  for (const definition of BLUEPRINTS) {
    const { id, succeeded, failed } = (await client.blueprints.publish(definition.id, { definition })).entity;
    const [last] = (await client.runs.list({ blueprint: id, limit: 1 })).items;
    const count = Math.max(succeeded + failed, Number(/-(\d+)$/.exec(last?.id ?? '')?.[1] ?? 0));
    if (!last || last.outcome) await client.runs.start(`${id}-${count + 1}`, { blueprint: id, pool });
  }
}
