import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Plugin } from 'esbuild';
import { bundle } from '../../../scripts/bundle.mjs';
import { tempDir } from '../../support/scope.js';
import type { StepCall } from '../history.js';

/** The source of `wakeline/worker` gives the types, but the suite tests what was built. */
const useBuiltWorker: Plugin = {
  name: 'use-built-worker',
  setup(build): void {
    const path = pathToFileURL(resolve('dist/worker.js')).href;
    build.onResolve({ filter: /apps\/worker\/src\/package\.js$/ }, () => ({ path, external: true }));
  },
};

interface WorkflowWorker {
  /** The flags and the variables with which a process of Node also runs the worker. */
  nodeFlags: string[];
  env: Record<string, string>;
  readStepCalls: () => StepCall[];
}

/** Bundles `workflow-worker.ts`, and creates the file in which its steps record their calls. */
export async function bundleWorkflowWorker(): Promise<WorkflowWorker> {
  const dir = tempDir();
  const outfile = join(dir, 'workflow-worker.mjs');
  const callsFile = join(dir, 'step-calls.jsonl');
  writeFileSync(callsFile, '');
  await bundle({ entryPoints: ['tests/faults/cluster/workflow-worker.ts'], outfile, plugins: [useBuiltWorker] });

  function readStepCalls(): StepCall[] {
    const lines = readFileSync(callsFile, 'utf8').split('\n').filter(Boolean);
    return lines.map((line) => JSON.parse(line) as StepCall);
  }
  return { nodeFlags: ['--import', pathToFileURL(outfile).href], env: { STEP_CALLS_FILE: callsFile }, readStepCalls };
}
