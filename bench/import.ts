// Measures the time and the memory that `wakeline import` takes for a large file, in each shape that such a file can
// have. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { wakeline } from '../tests/support/child.js';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { cleanUp, tempDir } from '../tests/support/scope.js';
import { startDev } from '../tests/support/stack.js';
import { peakMibOf, peakMibUntilExit } from './support/peak-memory.js';
import { roundTo } from './support/statistics.js';

const FILE_BYTES = Number(process.env.MEGABYTES ?? 200) * 1e6;
const RECORD_BYTES = 100_000;
const IMAGE_BYTES = 10e6;
const WORDS = Array.from({ length: 5000 }, (_, index) => (index * 7919).toString(36));

/** Each shape yields its file in pieces, so that the benchmark never holds a whole file in memory. */
const SHAPES: Record<string, () => Generator<string>> = {
  record: () => generateRecord('old', FILE_BYTES),
  array: () => generateRecords('[', ',', ']'),
  lines: () => generateRecords('', '\n', '\n'),
  holder: () => generateRecords('{"conversationHistory":[', ',', ']}'),
  images: generateImageRecords,
};

let randomState = 1;

/** A Lehmer generator with a fixed seed, so that every run imports the same texts. */
function randomBelow(limit: number): number {
  randomState = (randomState * 48_271) % 2_147_483_647;
  return randomState % limit;
}

/** A text that is between a line and a few pages long. */
function randomText(): string {
  const wordCount = 10 + randomBelow(700);
  return Array.from({ length: wordCount }, () => WORDS[randomBelow(WORDS.length)]).join(' ');
}

/** One conversation, whose messages add up to about `targetBytes`. */
function* generateRecord(id: string, targetBytes: number): Generator<string> {
  yield `{"id":"${id}","title":"Record ${id}","timestamp":1700000000000,"messages":[`;
  let writtenBytes = 0;
  for (let index = 0; writtenBytes < targetBytes; index++) {
    const message = JSON.stringify({ role: index % 2 === 0 ? 'user' : 'model', text: randomText() });
    writtenBytes += message.length;
    yield index === 0 ? message : `,${message}`;
  }
  yield ']}';
}

function* generateRecords(prefix: string, separator: string, suffix: string): Generator<string> {
  for (let index = 0; index < FILE_BYTES / RECORD_BYTES; index++) {
    const record = [...generateRecord(`old-${index}`, RECORD_BYTES)].join('');
    yield (index === 0 ? prefix : separator) + record;
  }
  yield suffix;
}

function* generateImageRecords(): Generator<string> {
  for (let index = 0; index < FILE_BYTES / IMAGE_BYTES; index++) {
    // Base64 turns three bytes into four.
    const image = randomBytes((IMAGE_BYTES * 3) / 4).toString('base64');
    yield `${JSON.stringify({ id: `old-${index}`, messages: [{ role: 'user', text: 'Look', images: [image] }] })}\n`;
  }
}

async function measureImport(shape: string): Promise<object> {
  const generateFile = SHAPES[shape];
  assert(generateFile, `SHAPES must be some of ${Object.keys(SHAPES).join()}`);
  const path = join(tempDir(), 'history.json');
  await writeFile(path, generateFile());
  const dev = await startDev({ env: { WAKELINE_DATABASE_URL: await startLocalPostgres({ fsync: true }) } });
  const serverIdleMib = peakMibOf(dev.child);

  const beganMs = performance.now();
  const importer = wakeline(['import', path, '--json'], { WAKELINE_URL: dev.url });
  const importerPeakMib = await peakMibUntilExit(importer);
  const seconds = roundTo(1, (performance.now() - beganMs) / 1000);
  assert.equal(await importer.exited, 0, importer.stdout + importer.stderr);

  const row = {
    shape,
    MB: Math.round(statSync(path).size / 1e6),
    records: (JSON.parse(importer.stdout) as { imported: number }).imported,
    seconds,
    'importer peak MiB': importerPeakMib,
    'server idle MiB': serverIdleMib,
    'server peak MiB': peakMibOf(dev.child),
  };
  console.error(JSON.stringify(row));
  return row;
}

assert(process.platform === 'linux', 'This benchmark reads peak memory from /proc, so it needs Linux');
const rows: object[] = [];
for (const shape of process.env.SHAPES?.split(',') ?? Object.keys(SHAPES)) {
  rows.push(await measureImport(shape).finally(cleanUp));
}
console.table(rows);
