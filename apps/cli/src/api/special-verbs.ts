import { run as runKind } from '@wakeline/domain';
import type { Command } from 'commander';
import { BOARD_VERBS } from '../boards/commands.js';
import { repeated } from '../flags.js';
import { keepSpellings, withSpellings } from '../runs/context.js';
import type { SpecialVerb } from './verb.js';

const conversation: Record<string, SpecialVerb> = {
  send: {
    options: (command) =>
      command
        .option('--image <file>', 'Attach this PNG, JPEG, GIF or WebP file (repeatable)', repeated)
        .option('--file <path>', 'Attach this text file as context (repeatable)', repeated),
    run: async (...args) => (await import('../conversations/verbs.js')).send(...args),
  },
  export: {
    options: (command) => command.option('--out <file>', 'Write to this file, and not to stdout; .md means Markdown'),
    run: async (...args) => (await import('../conversations/verbs.js')).exportOne(...args),
  },
  stream: {
    without: ['cursor', 'waitMs', 'minPosition'],
    run: async (...args) => (await import('../conversations/verbs.js')).stream(...args),
  },
};

const blueprint: Record<string, SpecialVerb> = {
  publish: {
    argument: ['<file>', 'A blueprint in YAML or JSON; or with --definition, its id'],
    run: async (...args) => (await import('../runs/blueprints.js')).publish(...args),
  },
  definition: { run: async (...args) => (await import('../runs/blueprints.js')).definition(...args) },
};

const run: Record<string, SpecialVerb> = {
  start: {
    without: ['asTyped'],
    options: keepSpellings,
    run: async (id, input, flags) =>
      (await import('./calls.js')).runCommand(runKind, id, 'start', withSpellings(input), flags),
  },
};

const noWait = (command: Command): Command => command.option('--no-wait', 'Exit once it is asked for');

const persona: Record<string, SpecialVerb> = {
  backstory: { options: noWait, run: async (...args) => (await import('../conversations/jobs.js')).backstory(...args) },
};

const feedback: Record<string, SpecialVerb> = {
  request: {
    without: ['screenshot'],
    options: (command) => noWait(command).option('--screenshot <file>', 'A PNG, JPEG, GIF or WebP file'),
    run: async (...args) => (await import('../conversations/jobs.js')).request(...args),
  },
  retry: { options: noWait, run: async (...args) => (await import('../conversations/jobs.js')).ask('retry', ...args) },
};

const project: Record<string, SpecialVerb> = {
  write: { options: noWait, run: async (...args) => (await import('../conversations/jobs.js')).write(...args) },
  save: {
    options: (command) => command.option('--file <path>', 'Take the content from this text file'),
    run: async (...args) => (await import('../conversations/jobs.js')).save(...args),
  },
  stage: { run: async (...args) => (await import('../conversations/jobs.js')).stage(...args) },
};

/** By kind, the verbs that do more here than make one call. */
export const SPECIAL_VERBS: Record<string, Record<string, SpecialVerb>> = {
  conversation,
  persona,
  feedback,
  project,
  run,
  blueprint,
  board: BOARD_VERBS,
};
