import { useId, type ReactNode } from 'react';
import { WakelineError, type ScheduleSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { DiscardButton } from '../drafts/discard-button.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft, type FormDraft } from '../drafts/use-form-draft.js';
import { PoolField } from '../pools/pool-field.js';
import { navigateTo } from '../routing/navigation.js';
import { Field } from '../ui/field.js';
import { OVERLAP_LABELS } from './describe.js';
import { defaultValuesOf, savedValuesOf, setInputOf, type FieldName } from './form-values.js';

const TIMEZONES = [...new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])];

interface ScheduleFormProps {
  /** The blueprints to choose from. */
  blueprintIds: string[];
  /** The schedule to edit. Without it, the form creates a schedule. */
  schedule?: ScheduleSummary | undefined;
}

/** The form that creates a schedule, or changes its settings. */
export function ScheduleForm({ blueprintIds, schedule }: ScheduleFormProps): ReactNode {
  const draftPath = schedule ? `schedule/${schedule.id}/edit` : 'new-schedule';
  const draft = useFormDraft(draftPath, schedule ? savedValuesOf(schedule) : defaultValuesOf(blueprintIds));

  const save = async (): Promise<void> => {
    const id = draft.values.id.trim();
    const input = setInputOf(draft.values, schedule?.start);
    try {
      // The draft has merged all changes up to this revision, so only a later change could be overwritten unseen.
      await client.schedules.set(id, { ...input, ifRevision: schedule?.revision ?? 0 });
    } catch (cause) {
      const isTaken = !schedule && cause instanceof WakelineError && cause.reason === 'changed';
      if (!isTaken) throw cause;
      throw new Error(`There already is a schedule ${id}. Use another id, or edit that schedule`, { cause });
    }
    navigateTo(`schedules/${id}`);
  };
  const isWorkflow = draft.values.source === 'workflow';
  const leave = (): void => navigateTo(schedule ? `schedules/${schedule.id}` : 'schedules');

  return (
    <DraftForm requires="schedule.set" label="Schedule" className="card form" draft={draft} onSubmit={save}>
      <div className="fields">
        {!schedule && <Field label="Schedule id" required placeholder="nightly" {...draft.inputProps('id')} />}
        <SourceFields draft={draft} blueprintIds={blueprintIds} />
      </div>
      <TimingFields draft={draft} />
      <div className="fields">
        <Field label="If the last run has not ended">
          <select {...draft.inputProps('overlap')}>
            {Object.entries(OVERLAP_LABELS).map(([policy, label]) => (
              <option key={policy} value={policy}>
                {label}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Catch up a firing that is late by at most" required {...draft.inputProps('catch-up')} />
      </div>
      <Field label={isWorkflow ? 'Input, as JSON' : 'Context, as JSON'}>
        <textarea rows={3} placeholder='{"city": "Oslo"}' {...draft.inputProps(isWorkflow ? 'input' : 'context')} />
      </Field>
      <PoolField {...draft.inputProps('pool')} />
      <div className="actions">
        <button className="primary">{schedule ? 'Save' : 'Create'}</button>
        <DiscardButton draft={draft} onDiscarded={leave} />
      </div>
    </DraftForm>
  );
}

function SourceFields({ draft, blueprintIds }: { draft: FormDraft<FieldName>; blueprintIds: string[] }): ReactNode {
  return (
    <>
      <Field label="What to run">
        <select {...draft.inputProps('source')}>
          <option value="blueprint">A blueprint</option>
          <option value="workflow">A workflow</option>
        </select>
      </Field>
      {draft.values.source === 'workflow' ? (
        <Field label="Workflow's name" required {...draft.inputProps('workflow')} />
      ) : (
        <>
          <Field label="Blueprint">
            <select required {...draft.inputProps('blueprint')}>
              <option value="">{blueprintIds.length > 0 ? 'Choose…' : 'None is published yet'}</option>
              {blueprintIds.map((id) => (
                <option key={id}>{id}</option>
              ))}
            </select>
          </Field>
          <Field label="Version" type="number" min={1} placeholder="The current one" {...draft.inputProps('version')} />
        </>
      )}
    </>
  );
}

function TimingFields({ draft }: { draft: FormDraft<FieldName> }): ReactNode {
  const timezoneListId = useId();
  return (
    <div className="fields">
      <Field label="Timing">
        <select {...draft.inputProps('timing')}>
          <option value="cron">At set times</option>
          <option value="interval">Evenly spaced</option>
        </select>
      </Field>
      {draft.values.timing === 'cron' ? (
        <>
          <Field
            label="Cron: minute hour day month weekday"
            required
            placeholder="0 2 * * *"
            {...draft.inputProps('cron')}
          />
          <Field label="Time zone" required list={timezoneListId} {...draft.inputProps('timezone')} />
          <datalist id={timezoneListId}>
            {TIMEZONES.map((timezone) => (
              <option key={timezone} value={timezone} />
            ))}
          </datalist>
        </>
      ) : (
        <Field label="Interval" required placeholder="90s, 10m, 12h or 1d" {...draft.inputProps('interval')} />
      )}
    </div>
  );
}
