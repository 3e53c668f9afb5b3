import { readdirSync } from 'node:fs';
import { folderOf, replayStored } from '@testing/stored';
import { eventType, KINDS, system } from './index.js';

it.each(KINDS)('reads a stored event of every type that $name has', (kind) => {
  const types = readdirSync(folderOf(kind))
    .filter((file) => file.endsWith('.v1.jsonl'))
    .flatMap((file) => replayStored(kind, file).events.map(({ type }) => type));
  expect(new Set(types)).toEqual(new Set(Object.keys(kind.events).map((name) => eventType(kind.name, name))));
});

it("replays the system's stored removal, restore and release", () => {
  expect(replayStored(system).states).toMatchObject([
    { workersHeld: false, restoredAt: null, removedMessages: 1, lastRemoved: 10 },
    { workersHeld: true, restoredAt: '2026-12-25T12:53:17.306Z' },
    { workersHeld: false, removedMessages: 1, revision: 3 },
  ]);
});
