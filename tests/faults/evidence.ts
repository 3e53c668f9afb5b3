// Saves what a person needs in order to investigate a failed run of the fault suite.
import { mkdirSync, writeFileSync } from 'node:fs';
import { processesOf, type Cluster } from './cluster/cluster.js';
import type { History } from './history.js';

export const EVIDENCE_DIR = '.wakeline/faults';

export function saveHistory(history: History): void {
  saveFile('history.json', JSON.stringify(history));
}

/** Saves all that each process printed, across its restarts. */
export function saveProcessLogs(cluster: Cluster): void {
  for (const { name, instances } of processesOf(cluster)) {
    saveFile(`${name}.log`, instances.map(({ stdout, stderr }) => stdout + stderr).join('\n'));
  }
}

function saveFile(name: string, text: string): void {
  mkdirSync(EVIDENCE_DIR, { recursive: true });
  writeFileSync(`${EVIDENCE_DIR}/${name}`, text);
}
