import { logSubject } from '../entry.js';
import { GapLedger } from './gap-ledger.js';

function entryOf(position, id, revision, name = 'claimed') {
  const event = {
    specversion: '1.0',
    id: `event-${position}`,
    source: `/runs/${id}`,
    type: `wakeline.run.${name}.v1`,
    time: '2027-01-01T00:00:00.000Z',
    revision,
    authid: 'retention',
    data: {},
  };
  return { position, subject: logSubject('run', id), body: Buffer.from(JSON.stringify(event)) };
}

it('takes a tombstone to explain only those of its events that were not read', () => {
  const ledger = new GapLedger();
  // Position 2 is erased, and position 3 is lost.
  for (const entry of [entryOf(1, 'a', 1), entryOf(4, 'a', 3, 'deleted'), entryOf(5, 'a', 4, 'erased')]) {
    ledger.addEntry(entry);
  }
  expect(ledger.loss).toEqual({ count: 1, among: [[2, 3]] });
});

it('finds one lost event among more gaps than it lists', () => {
  const runCount = 12_000;
  const ledger = new GapLedger();
  for (let index = 1; index <= runCount; index++) ledger.addEntry(entryOf(2 * index, 'kept', index));
  for (let index = 1; index < runCount; index++) {
    ledger.addEntry(entryOf(2 * runCount + index, `r${index}`, 2, 'deleted'));
  }
  const { count, among } = ledger.loss;
  expect([count, among.length, among.at(-1)[1]]).toEqual([1, 10_000, 2 * runCount - 1]);
});

it('lets no tombstone explain a lost event, however many entities were read', () => {
  const ids = Array.from({ length: 30_000 }, (_, index) => `r${index}`);
  const ledger = new GapLedger();
  // Position 1 is lost.
  let position = 1;
  for (const revision of [1, 2]) for (const id of ids) ledger.addEntry(entryOf(++position, id, revision));
  for (const id of ids) ledger.addEntry(entryOf(++position, id, 3, 'deleted'));
  expect(ledger.loss).toEqual({ count: 1, among: [[1, 1]] });
});
