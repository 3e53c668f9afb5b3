import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lifeOf, openLog, startNats, tempDir, write } from '@testing';
import { agent } from '@wakeline/domain';
import { readRange } from '@wakeline/log';
import { Replay } from './replay.js';
import { Report } from './report.js';
import { SealCheck, writeSeal } from './seal.js';

let log;
const file = join(tempDir(), 'seal.json');

async function check(path) {
  const [replay, report] = [new Replay(), new Report()];
  const seal = path && (await SealCheck.read(path, report));
  for await (const entries of readRange(log, 0, await log.end())) {
    for (const link of entries.map((entry) => replay.take(entry))) if (link) seal?.see(link);
  }
  seal?.finish(replay);
  return { replay, report };
}

beforeAll(async () => {
  log = await openLog(await startNats());
  await write(log, 'a', ...lifeOf('a', 3));
  await writeSeal(file, (await check()).replay);
});

it.each([
  ['with a byte order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('reads a seal that was saved %s', async (_, save) => {
  writeFileSync(`${file}.copy`, save(readFileSync(file, 'utf8')));
  expect((await check(`${file}.copy`)).report.faults).toEqual([]);
});

it('lists an entity as erased behind a tombstone, and as cut without one', async () => {
  await write(log, 'a', ['retired', {}]);
  for (const position of [1, 2, 3]) await log.manager.streams.deleteMessage('WAKELINE', position);
  expect((await check(file)).report).toMatchObject({
    erased: [],
    faults: [{ detail: expect.stringContaining('agent a was cut') }],
  });
  // No kind has a tombstone of its own, so one stands in.
  agent.tombstone = 'retired';
  const { replay, report } = await check(file);
  expect(report).toMatchObject({ erased: ['agent a, by the tombstone at position 4'], faults: [] });
  expect([...replay.subjects.values()].map(({ fault }) => fault)).toEqual([undefined]);
});
