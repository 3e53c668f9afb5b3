import type { z } from 'zod';
import { defineKind, entityEvents, One, suppliedFact, type Finding } from '../../core/index.js';
import { accept, Accept, release, Release, remove, Remove } from './decisions.js';
import type { Accepting, FoundLoss, Suspect } from './decisions.js';
import { events, type SystemChange } from './events.js';
import { fold, SYSTEM_ID, SystemSummary, UNTOUCHED } from './state.js';

function narrate({ name, data }: SystemChange): string {
  if (name === 'restored') return `was restored from a backup, up to position ${data.position}`;
  if (name === 'accepted') return 'went on without the events that the log had lost';
  return name === 'released'
    ? 'had its workers released'
    : `had the foreign message at position ${data.position} removed`;
}

function diagnose({ workersHeld }: SystemSummary): Finding[] {
  if (!workersHeld) return [];
  const remedy = 'Look into what happened after the backup, then run `wakeline system release main`';
  return [{ check: 'workers', status: 'warning', detail: 'Held since a restore', remedy }];
}

export const system = defineKind({
  name: 'system',
  plural: 'systems',
  help: `What was done to the log itself; its id is ${SYSTEM_ID}`,
  events,
  foldVersion: 1,
  fold,
  blank: (id: string) => (id === SYSTEM_ID ? UNTOUCHED : undefined),
  summary: SystemSummary,
  summarize: (state: SystemSummary) => state,
  columns: ['id', 'workersHeld', 'restoredAt', 'removedMessages'],
  decisive: ['restored', 'released', 'accepted', 'removed'],
  narrate,
  diagnose,
  isUrgent: () => true,
  commands: {
    release: { help: 'Let workers take work again after a restore', role: 'admin', input: Release, decide: release },
    accept: {
      help: 'Go on without the events that the log has lost. The views drop what they still have of those events',
      role: 'admin',
      input: Accept,
      facts: { loss: suppliedFact<FoundLoss>() },
      create: accept,
      decide: (_: SystemSummary, input: z.output<typeof Accept>, context: Accepting) => accept(input, context),
    },
    remove: {
      help: 'Delete a foreign message from the log, which lifts its quarantine',
      role: 'admin',
      input: Remove,
      facts: { suspect: suppliedFact<Suspect | undefined>() },
      create: remove.bind(null, undefined),
      decide: remove,
    },
  },
  queries: {
    get: { help: 'Show it', role: 'viewer', path: '/{id}', service: 'lifecycle', input: One, output: SystemSummary },
    events: entityEvents,
  },
});
