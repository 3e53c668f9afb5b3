import type { z } from 'zod';
import { defineKind, entityEvents, One, suppliedFact, type Finding } from '../../core/index.js';
import {
  acceptLoss,
  AcceptLossInput,
  releaseWorkers,
  ReleaseWorkersInput,
  Remove,
  removeMessage,
} from './decisions.js';
import type { AcceptLossContext, FoundLoss, Suspect } from './decisions.js';
import { events, type SystemChange } from './events.js';
import { fold, SYSTEM_ID, SystemSummary, INITIAL_STATE } from './state.js';

function narrate({ name, data }: SystemChange): string {
  switch (name) {
    case 'restored':
      return `was restored from a backup, up to position ${data.position}`;
    case 'accepted':
      return 'went on without the events that the log had lost';
    case 'released':
      return 'had its workers released';
    case 'removed':
      return `had the foreign message at position ${data.position} removed`;
  }
}

function diagnose({ workersHeld }: SystemSummary): Finding[] {
  if (!workersHeld) return [];
  const remedy = 'Look into what happened after the backup, then run `wakeline system release main`';
  return [{ check: 'workers', status: 'warning', detail: 'Held since a restore', remedy }];
}

/**
 * The kind `system`. Its one entity records what was done to the log itself: restores from backups, accepted losses of
 * events, and removals of foreign messages.
 */
export const system = defineKind({
  name: 'system',
  plural: 'systems',
  help: `What was done to the log itself; its id is ${SYSTEM_ID}`,
  events,
  foldVersion: 1,
  fold,
  blank: (id: string) => (id === SYSTEM_ID ? INITIAL_STATE : undefined),
  summary: SystemSummary,
  summarize: (state: SystemSummary) => state,
  columns: ['id', 'workersHeld', 'restoredAt', 'removedMessages'],
  decisive: ['restored', 'released', 'accepted', 'removed'],
  narrate,
  diagnose,
  // An admin must be able to repair the log even when the store is full.
  isUrgent: () => true,
  commands: {
    release: {
      help: 'Let workers take work again after a restore',
      role: 'admin',
      input: ReleaseWorkersInput,
      decide: releaseWorkers,
    },
    accept: {
      help: 'Continue without the events that the log has lost. The views drop what they still have of those events',
      role: 'admin',
      input: AcceptLossInput,
      facts: { loss: suppliedFact<FoundLoss>() },
      create: acceptLoss,
      decide: (_: SystemSummary, input: z.output<typeof AcceptLossInput>, context: AcceptLossContext) =>
        acceptLoss(input, context),
    },
    remove: {
      help: 'Delete a foreign message from the log, which lifts its quarantine',
      role: 'admin',
      input: Remove,
      facts: { suspect: suppliedFact<Suspect | undefined>() },
      create: removeMessage.bind(null, undefined),
      decide: removeMessage,
    },
  },
  queries: {
    get: {
      help: 'Show whether the log was restored, and whether workers are on hold',
      role: 'viewer',
      path: '/{id}',
      service: 'lifecycle',
      input: One,
      output: SystemSummary,
    },
    events: entityEvents,
  },
});
