import type { ReactNode } from 'react';
import { ownPool } from 'wakeline/browser';
import { client } from '../api/client.js';
import { createId } from '../api/create-id.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft, type FormDraft } from '../drafts/use-form-draft.js';
import { PoolField } from '../pools/pool-field.js';
import { navigateTo } from '../routing/navigation.js';
import type { FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';
import { parseContextField } from './parse-context-field.js';
import { rerunInputOf, type StartRunInput } from './run-again.js';
import { contextJsonOf, eventsNamed, type LoadedRun } from './use-run.js';

/** The placeholder of a field that, when it is empty, takes its value from the blueprint. */
const BLUEPRINT_DEFAULT = "The blueprint's";

const BUDGET_FIELDS = [
  { name: 'tokens', label: 'Max tokens' },
  { name: 'steps', label: 'Max steps' },
  { name: 'timeMs', label: 'Max time, in ms' },
] as const;

type FieldName =
  | 'id'
  | 'blueprint'
  | 'version'
  | 'goal'
  | 'agent'
  | 'pool'
  | 'rcId'
  | 'step'
  | 'context'
  | 'persistent'
  | (typeof BUDGET_FIELDS)[number]['name'];

interface StartRunFormProps {
  /** The blueprints to choose from. */
  blueprintIds: string[];
  /** A run that has ended, whose settings fill the form. */
  earlierRun?: LoadedRun;
}

/** The form that starts a run, either a new run or a rerun with changes. */
export function StartRunForm({ blueprintIds, earlierRun }: StartRunFormProps): ReactNode {
  const rerunInput: StartRunInput = earlierRun ? rerunInputOf(earlierRun) : {};
  const draftPath = earlierRun ? `run/${earlierRun.run.id}/again` : 'run/new';
  const draft = useFormDraft(draftPath, initialValuesOf(blueprintIds, earlierRun, rerunInput));

  // A rerun of a run that failed or was cancelled continues from one of that run's steps.
  const { from, throttle } = rerunInput;
  const earlierPlan = earlierRun && from ? eventsNamed(earlierRun, 'planned').at(-1) : undefined;
  const earlierSteps = earlierPlan?.decisions.map(({ step }) => step) ?? [];

  const startRun = async (readField: FieldReader): Promise<void> => {
    const id = readField('id') || createId(readField('blueprint'));
    const persistent = draft.values.persistent === 'on';
    await client.runs.start(id, { ...readStartInput(readField), from, throttle, persistent });
    navigateTo(`runs/${id}`);
  };

  return (
    <DraftForm requires="run.start" label="Start a run" className="card form" draft={draft} onSubmit={startRun}>
      <WhatToRunFields draft={draft} blueprintIds={blueprintIds} earlierSteps={earlierSteps} />
      <Field label="Goal">
        <textarea rows={2} placeholder={BLUEPRINT_DEFAULT} {...draft.inputProps('goal')} />
      </Field>
      <Field label={from ? 'Context, as JSON. A value that is left out stays as it was' : 'Context, as JSON'}>
        <textarea rows={3} placeholder='{"city": "Oslo"}' {...draft.inputProps('context')} />
      </Field>
      <PoolField {...draft.inputProps('pool')} />
      <div className="fields">
        <Field label="Agent" placeholder={BLUEPRINT_DEFAULT} {...draft.inputProps('agent')} />
        <Field label="Release" placeholder="The run's id" {...draft.inputProps('rcId')} />
        {BUDGET_FIELDS.map(({ name, label }) => (
          <Field
            key={name}
            label={label}
            type="number"
            min={1}
            placeholder={BLUEPRINT_DEFAULT}
            {...draft.inputProps(name)}
          />
        ))}
      </div>
      <Field label="Keep its working memory for the agent's next run" {...draft.checkboxProps('persistent')} />
      <button className="primary">Start</button>
    </DraftForm>
  );
}

interface WhatToRunFieldsProps {
  draft: FormDraft<FieldName>;
  blueprintIds: string[];
  earlierSteps: string[];
}

function WhatToRunFields({ draft, blueprintIds, earlierSteps }: WhatToRunFieldsProps): ReactNode {
  return (
    <div className="fields">
      <Field label="Blueprint">
        <select required {...draft.inputProps('blueprint')}>
          <option value="">Choose…</option>
          {blueprintIds.map((id) => (
            <option key={id}>{id}</option>
          ))}
        </select>
      </Field>
      <Field label="Version" type="number" min={1} placeholder="The current one" {...draft.inputProps('version')} />
      <Field label="Run id" placeholder="A new one" {...draft.inputProps('id')} />
      {earlierSteps.length > 0 && (
        <Field label="First step to run again">
          <select {...draft.inputProps('step')}>
            <option value="">The one that it stopped at</option>
            {earlierSteps.map((step) => (
              <option key={step}>{step}</option>
            ))}
          </select>
        </Field>
      )}
    </div>
  );
}

function initialValuesOf(
  blueprintIds: string[],
  earlierRun: LoadedRun | undefined,
  input: StartRunInput,
): Record<FieldName, string> {
  // A run that `wakeline run FILE` started had a pool of its own, in which no worker is left.
  const hadOwnPool = earlierRun !== undefined && input.pool === ownPool(earlierRun.run.id);
  const sharedPool = hadOwnPool ? undefined : input.pool;
  const onlyBlueprintId = blueprintIds.length === 1 ? blueprintIds[0] : undefined;
  return {
    id: '',
    blueprint: onlyBlueprintId ?? '',
    version: String(input.version ?? ''),
    goal: input.goal ?? '',
    agent: input.agent ?? '',
    pool: sharedPool ?? 'default',
    rcId: input.rcId ?? '',
    step: '',
    context: earlierRun ? contextJsonOf(earlierRun) : '',
    tokens: String(input.budget?.tokens ?? ''),
    steps: String(input.budget?.steps ?? ''),
    timeMs: String(input.budget?.timeMs ?? ''),
    persistent: input.persistent ? 'on' : '',
  };
}

function readStartInput(readField: FieldReader): StartRunInput {
  const optionalText = (name: string): string | undefined => readField(name) || undefined;
  const optionalNumber = (name: string): number | undefined => (readField(name) ? Number(readField(name)) : undefined);

  return {
    blueprint: readField('blueprint'),
    version: optionalNumber('version'),
    goal: optionalText('goal'),
    agent: optionalText('agent'),
    pool: optionalText('pool'),
    rcId: optionalText('rcId'),
    step: optionalText('step'),
    budget: { tokens: optionalNumber('tokens'), steps: optionalNumber('steps'), timeMs: optionalNumber('timeMs') },
    ...parseContextField(readField('context')),
  };
}
