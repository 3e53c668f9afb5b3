import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { createId } from '../api/create-id.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { PoolField } from '../pools/pool-field.js';
import { navigateTo } from '../routing/navigation.js';
import type { FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';
import { parseOptionalJsonField } from '../ui/parse-json-field.js';
import type { StartRunInput } from './run-again.js';
import { inputJsonOf, type LoadedRun } from './use-run.js';

/** The form that starts a workflow's run. `earlierRun` fills it in, but the new run reuses none of that run's steps. */
export function StartWorkflowForm({ earlierRun }: { earlierRun?: LoadedRun }): ReactNode {
  const draft = useFormDraft(earlierRun ? `run/${earlierRun.run.id}/again` : 'new-workflow-run', {
    id: '',
    workflow: earlierRun?.run.workflow ?? '',
    input: (earlierRun && inputJsonOf(earlierRun)) ?? '',
    pool: earlierRun?.run.pool ?? 'default',
  });

  const startRun = async (readField: FieldReader): Promise<void> => {
    const workflow = readField('workflow');
    const id = readField('id') || createId(workflow);
    const input = parseOptionalJsonField('The input', readField('input'));
    const keptSettings = earlierRun?.run.workflow === workflow ? settingsOf(earlierRun) : {};
    await client.runs.start(id, { ...keptSettings, workflow, input, pool: readField('pool') });
    navigateTo(`runs/${id}`);
  };

  return (
    <DraftForm requires="run.start" label="Start a run" className="card form" draft={draft} onSubmit={startRun}>
      <div className="fields">
        <Field label="Workflow's name" required {...draft.inputProps('workflow')} />
        <Field label="Run id" placeholder="A new one" {...draft.inputProps('id')} />
      </div>
      <Field label="Input, as JSON">
        <textarea rows={3} placeholder='{"city": "Oslo"}' {...draft.inputProps('input')} />
      </Field>
      <PoolField {...draft.inputProps('pool')} />
      <button className="primary">Start</button>
    </DraftForm>
  );
}

/** The settings that the form has no fields for. */
function settingsOf({ run: { id, goal, agent, rcId, budget, throttle } }: LoadedRun): StartRunInput {
  return {
    goal,
    agent,
    rcId: rcId === id ? undefined : rcId,
    // A child may have had no tokens at all, which `start` would refuse.
    budget: { ...budget, tokens: budget.tokens || undefined },
    throttle: throttle ?? undefined,
  };
}
