// The time and the memory that a large import takes. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { wakeline, type Child } from '../tests/support/child.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp, tempDir } from '../tests/support/scope.js';
import { startDev } from '../tests/support/stack.js';

const BYTES = Number(process.env.MEGABYTES ?? 200) * 1e6;
const RECORD_BYTES = 100_000;
const IMAGE_BYTES = 10e6;
const WORDS = Array.from({ length: 5000 }, (_, index) => (index * 7919).toString(36));

let seed = 1;

/** From a line to a few pages. */
function nextText(): string {
  const next = (below: number): number => (seed = (seed * 48_271) % 2_147_483_647) % below;
  return Array.from({ length: 10 + next(700) }, () => WORDS[next(WORDS.length)]).join(' ');
}

function* record(id: string, bytes: number): Generator<string> {
  yield `{"id":"${id}","title":"Record ${id}","timestamp":1700000000000,"messages":[`;
  for (let index = 0; bytes > 0; index++) {
    const message = JSON.stringify({ role: index % 2 ? 'model' : 'user', text: nextText() });
    bytes -= message.length;
    yield index > 0 ? `,${message}` : message;
  }
  yield ']}';
}

function* records(before: string, between: string, after: string): Generator<string> {
  for (let index = 0; index < BYTES / RECORD_BYTES; index++)
    yield (index > 0 ? between : before) + [...record(`old-${index}`, RECORD_BYTES)].join('');
  yield after;
}

function* images(): Generator<string> {
  for (let index = 0; index < BYTES / IMAGE_BYTES; index++) {
    const image = randomBytes((IMAGE_BYTES * 3) / 4).toString('base64');
    yield `${JSON.stringify({ id: `old-${index}`, messages: [{ role: 'user', text: 'Look', images: [image] }] })}\n`;
  }
}

const SHAPES: Record<string, () => Generator<string>> = {
  record: () => record('old', BYTES),
  array: () => records('[', ',', ']'),
  lines: () => records('', '\n', '\n'),
  holder: () => records('{"conversationHistory":[', ',', ']}'),
  images,
};

/** Nothing once it has ended. */
function peakMiB({ process: { pid } }: Child): number | undefined {
  try {
    const kiB = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
    return kiB ? Math.round(Number(kiB) / 1024) : undefined;
  } catch {
    return undefined;
  }
}

async function measure(shape: string): Promise<object> {
  const path = join(tempDir(), 'history.json');
  await writeFile(path, SHAPES[shape]?.() ?? assert.fail(`SHAPES must be some of ${Object.keys(SHAPES).join()}`));
  const dev = await startDev({ env: { WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) } });
  const [idleMiB, began] = [peakMiB(dev.child), performance.now()];
  const importer = wakeline(['import', path, '--json'], { WAKELINE_URL: dev.url });
  let importerMiB = 0;
  while (!(await Promise.race([importer.exited.then(() => true), sleep(50, false)])))
    importerMiB = peakMiB(importer) ?? importerMiB;
  const seconds = Number(((performance.now() - began) / 1000).toFixed(1));
  assert.equal(await importer.exited, 0, importer.stdout + importer.stderr);
  const row = {
    shape,
    MB: Math.round(statSync(path).size / 1e6),
    records: (JSON.parse(importer.stdout) as { imported: number }).imported,
    seconds,
    'importer peak MiB': importerMiB,
    'server idle MiB': idleMiB,
    'server peak MiB': peakMiB(dev.child),
  };
  console.error(JSON.stringify(row));
  return row;
}

assert(process.platform === 'linux', 'This benchmark reads peak memory from /proc, so it needs Linux');
const rows: object[] = [];
for (const shape of process.env.SHAPES?.split(',') ?? Object.keys(SHAPES))
  rows.push(await measure(shape).finally(cleanUp));
console.table(rows);
