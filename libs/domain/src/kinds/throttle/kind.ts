import { defineKind, entityEventsQuery, GetEntityInput, PageInput, pageSchemaOf } from '../../core/index.js';
import { events, fold, summarize, ThrottleSummary, type ThrottleChange } from './state.js';

const lifecycleQuery = { role: 'viewer', service: 'lifecycle' } as const;

/**
 * The kind `throttle`: limits how many runs with one key work at once, and how often they begin. Its id is that key. It
 * has no commands, because each run brings its own limits, and lifecycle asks the throttle when the run is claimed.
 */
export const throttle = defineKind({
  name: 'throttle',
  plural: 'throttles',
  help: 'The keys by which runs are limited, and the runs that each has admitted',
  events,
  foldVersion: 1,
  fold,
  summary: ThrottleSummary,
  summarize,
  columns: ['id', 'admitted', 'lastRun', 'lastAt'],
  decisiveEvents: ['admitted'],
  narrate: ({ data }: ThrottleChange) => `admitted the run ${data.run}`,
  commands: {},
  queries: {
    list: {
      ...lifecycleQuery,
      help: 'List throttles, in order of key',
      path: '',
      input: PageInput,
      output: pageSchemaOf(ThrottleSummary),
    },
    get: {
      ...lifecycleQuery,
      help: 'Show one throttle',
      path: '/{id}',
      input: GetEntityInput,
      output: ThrottleSummary,
    },
    events: entityEventsQuery,
  },
});
