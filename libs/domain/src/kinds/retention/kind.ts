import { z } from 'zod';
import { defineKind, durationMsOf, entityEventsQuery, EntityQueryInput } from '../../core/index.js';
import { GetEntityInput, PageInput, pageSchemaOf, Time, WakelineError, type DomainReader } from '../../core/index.js';
import { refuseUnknownKind, remove, set, setFacts, SetRetentionInput } from './decisions.js';
import { events, fold, Keep, RetentionSummary, type RetentionChange } from './state.js';

const PreviewInput = EntityQueryInput.extend({ keep: Keep.describe('The `keep` of the rule to try, such as 30d') });

export const RetentionPreview = z.object({
  finishedBy: Time.describe('The rule would erase what finished at or before this time'),
  entities: z.int(),
  events: z.int().describe('The events of those entities'),
});
export type RetentionPreview = z.infer<typeof RetentionPreview>;

async function answerPreview(
  { id, keep }: z.output<typeof PreviewInput>,
  { retention: support }: DomainReader,
  nowMs: number,
): Promise<RetentionPreview> {
  if (!support.kinds.some(({ name }) => name === id)) {
    const refusal = refuseUnknownKind(id, support);
    throw new WakelineError(refusal.code, refusal.detail, refusal);
  }
  const untilMs = nowMs - durationMsOf(keep);
  return { finishedBy: new Date(untilMs).toISOString(), ...(await support.countFinished(id, untilMs)) };
}

function narrate({ name, data }: RetentionChange): string {
  if (name === 'removed') return 'was removed';
  const action = data.archive ? 'archive and erase' : 'erase';
  return `was set to ${action} what finished ${data.keep} ago`;
}

const lifecycleQuery = { role: 'viewer', service: 'lifecycle' } as const;

/** The kind `retention`: a rule that erases the entities of one kind, a set time after each has finished. */
export const retention = defineKind({
  name: 'retention',
  plural: 'retentions',
  help: 'Erase finished work after a time',
  events,
  foldVersion: 1,
  fold,
  summary: RetentionSummary,
  summarize: (rule: RetentionSummary) => rule,
  columns: ['id', 'state', 'keep', 'overwrite', 'archive', 'updatedAt'],
  decisiveEvents: ['set', 'removed'],
  narrate,
  // A rule is the way to make room in a full store.
  isUrgent: () => true,
  commands: {
    set: {
      role: 'admin',
      help: 'Set the rule for a kind, or change it. It applies at once, also to what has finished already',
      input: SetRetentionInput,
      facts: setFacts,
      create: set.bind(null, undefined),
      decide: set,
    },
    delete: { role: 'admin', help: "Remove a kind's rule", input: z.strictObject({}), decide: remove },
  },
  queries: {
    list: {
      ...lifecycleQuery,
      help: 'List the rules',
      path: '',
      input: PageInput.omit({ at: true }),
      output: pageSchemaOf(RetentionSummary),
    },
    get: {
      ...lifecycleQuery,
      help: "Show a kind's rule",
      path: '/{id}',
      input: GetEntityInput,
      output: RetentionSummary,
    },
    preview: {
      ...lifecycleQuery,
      role: 'admin',
      help: 'Count what a rule would erase now, without setting it',
      path: '/{id}/preview',
      input: PreviewInput,
      output: RetentionPreview,
      answer: answerPreview,
    },
    events: entityEventsQuery,
  },
});
