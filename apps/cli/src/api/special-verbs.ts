import { inputFieldsOf, run } from '@wakeline/domain';
import type { Command } from 'commander';
import { BOARD_VERBS } from '../boards/commands.js';
import { addFieldFlags } from '../field-flags.js';
import { collectValues } from '../flags.js';
import { keepNumberSpellings, withNumberSpellings } from '../runs/context.js';
import type { SpecialVerb } from './special-verb.js';

type VerbsByName = Record<string, SpecialVerb>;

const CONVERSATION_VERBS: VerbsByName = {
  send: {
    addOptions: (command) =>
      command
        .option('--image <file>', 'Attach this PNG, JPEG, GIF or WebP file (repeatable)', collectValues)
        .option('--file <path>', 'Attach this text file as context (repeatable)', collectValues),
    run: async (...args) => (await import('../conversations/verbs.js')).sendMessage(...args),
  },
  export: {
    addOptions: (command) =>
      command.option('--out <file>', 'Write to this file instead of stdout; a .md file gets Markdown'),
    run: async (...args) => (await import('../conversations/verbs.js')).exportConversation(...args),
  },
  stream: {
    omittedFields: ['cursor', 'waitMs', 'minPosition'],
    run: async (...args) => (await import('../conversations/verbs.js')).streamConversation(...args),
  },
};

const BLUEPRINT_VERBS: VerbsByName = {
  publish: {
    argument: ['<file>', "A blueprint file in YAML or JSON. With --definition, give the blueprint's id instead"],
    run: async (...args) => (await import('../runs/blueprints.js')).publishBlueprint(...args),
  },
  definition: {
    run: async (...args) => (await import('../runs/blueprints.js')).printDefinition(...args),
  },
};

const RUN_VERBS: VerbsByName = {
  start: {
    // `asTyped` holds the numbers of `--context` as the user spelled them, such as 3.10. The CLI fills it in.
    omittedFields: ['asTyped'],
    addOptions: keepNumberSpellings,
    async run(id, input, flags) {
      const { runCommand } = await import('./run-command.js');
      await runCommand(run, id, 'start', withNumberSpellings(input), flags);
    },
  },
};

/** The fields of a schedule's `start` that have flags of their own. */
const SCHEDULED_START_FLAGS = ['blueprint', 'context', 'workflow', 'input'];

const SCHEDULE_VERBS: VerbsByName = {
  set: {
    addOptions(command) {
      const runFields = inputFieldsOf(run.commands.start.input);
      addFieldFlags(
        command,
        runFields.filter(({ name }) => SCHEDULED_START_FLAGS.includes(name)),
      );
      keepNumberSpellings(command);
    },
    run: async (...args) => (await import('../runs/schedules.js')).setSchedule(...args),
  },
  times: {
    run: async (...args) => (await import('../runs/schedules.js')).printTimes(...args),
  },
};

const PERSONA_VERBS: VerbsByName = {
  backstory: {
    addOptions: addNoWaitOption,
    run: async (...args) => (await import('../conversations/writing-tasks.js')).writeBackstory(...args),
  },
};

const FEEDBACK_VERBS: VerbsByName = {
  request: {
    omittedFields: ['screenshot'],
    addOptions: (command) =>
      addNoWaitOption(command).option('--screenshot <file>', 'Show the personas this PNG, JPEG, GIF or WebP file'),
    run: async (...args) => (await import('../conversations/feedback.js')).requestFeedback(...args),
  },
  retry: {
    addOptions: addNoWaitOption,
    run: async (...args) => (await import('../conversations/feedback.js')).retryFeedback(...args),
  },
};

const PROJECT_VERBS: VerbsByName = {
  write: {
    addOptions: addNoWaitOption,
    run: async (...args) => (await import('../conversations/writing-tasks.js')).writeStage(...args),
  },
  save: {
    addOptions: (command) => command.option('--file <path>', "Read the stage's content from this text file"),
    run: async (...args) => (await import('../conversations/project-stages.js')).saveStage(...args),
  },
  stage: {
    run: async (...args) => (await import('../conversations/project-stages.js')).printStage(...args),
  },
};

const RETENTION_VERBS: VerbsByName = {
  set: {
    addOptions: (command) =>
      command
        .option('--no-overwrite', 'Only remove the events, which is far faster')
        .option('--no-archive', 'Stop archiving')
        .option('--yes', 'Set the rule without asking, even if it erases something at once'),
    run: async (...args) => (await import('../storage/set-retention.js')).setRetention(...args),
  },
};

/**
 * The CLI's verbs that do more than make one API call, by kind and then by verb.
 * Each imports its code only when it runs, so that the CLI starts quickly.
 */
export const SPECIAL_VERBS: Record<string, VerbsByName> = {
  conversation: CONVERSATION_VERBS,
  persona: PERSONA_VERBS,
  feedback: FEEDBACK_VERBS,
  project: PROJECT_VERBS,
  run: RUN_VERBS,
  schedule: SCHEDULE_VERBS,
  blueprint: BLUEPRINT_VERBS,
  board: BOARD_VERBS,
  retention: RETENTION_VERBS,
};

function addNoWaitOption(command: Command): Command {
  return command.option('--no-wait', 'Exit once the request is in the log, without waiting for the model to write');
}
