import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lifeOf, openLog, startNats, tempDir, write, writeAs } from '@testing';
import { eraseEvents } from '@wakeline/log';
import { Replay } from './replay.js';
import { SealCheck, writeSeal } from './seal.js';
import { VerifyReport } from './verify-report.js';

let log;
const file = join(tempDir(), 'seal.json');

async function replayAndCheck(path) {
  const replay = new Replay();
  const report = new VerifyReport();
  const seal = path && (await SealCheck.read(path, report));
  for await (const entries of log.readRange(0, await log.end())) {
    for (const entry of entries) {
      const link = replay.apply(entry);
      if (link) seal?.checkEvent(link);
    }
  }
  seal?.finish(replay);
  return { replay, report };
}

beforeAll(async () => {
  log = await openLog(await startNats());
  await write(log, 'a', ...lifeOf('a', 3));
  const created = { owner: 'ada', mode: 'chat', pool: 'default', tags: [] };
  for (const id of ['cut', 'gone']) {
    await writeAs('conversation', log, id, ['created', created], ['renamed', { title: id }]);
  }
  await writeSeal(file, (await replayAndCheck()).replay);
});

it.each([
  ['with a byte order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('reads a seal that was saved %s', async (_, save) => {
  writeFileSync(`${file}.copy`, save(readFileSync(file, 'utf8')));
  expect((await replayAndCheck(`${file}.copy`)).report.faults).toEqual([]);
});

it('reports missing events as erased if their entity has a tombstone, and as cut if it has none', async () => {
  await writeAs('conversation', log, 'gone', ['deleted', { owner: 'ada', day: '', tokens: 0 }]);
  await eraseEvents(log, 'conversation', 'gone');
  await log.manager.streams.deleteMessage('WAKELINE', 5);
  const { replay, report } = await replayAndCheck(file);
  expect(report).toMatchObject({
    erased: ['conversation gone, by the tombstone at position 8'],
    faults: [{ detail: expect.stringContaining('conversation cut was cut') }],
  });
  expect([...replay.subjects.values()].filter(({ fault }) => fault)).toEqual([]);
});

it('does not let a tombstone excuse the loss of an event after it', async () => {
  const position = await writeAs('conversation', log, 'gone', ['erased', {}]);
  await writeSeal(file, (await replayAndCheck()).replay);
  await log.manager.streams.deleteMessage('WAKELINE', position);
  expect((await replayAndCheck(file)).report.faults).toMatchObject([
    { detail: expect.stringContaining('gone was cut') },
  ]);
});
