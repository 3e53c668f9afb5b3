import { useId, type ReactNode } from 'react';
import type { ScheduleSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { ignoreNotFound } from '../api/errors.js';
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
  schedule?: ScheduleSummary;
}

/** The form that creates a schedule, or changes its settings. */
export function ScheduleForm({ blueprintIds, schedule }: ScheduleFormProps): ReactNode {
  const draftPath = schedule ? `schedule/${schedule.id}/edit` : 'new-schedule';
  const draft = useFormDraft(draftPath, schedule ? savedValuesOf(schedule) : defaultValuesOf(blueprintIds));

  const save = async (): Promise<void> => {
    const id = draft.values.id.trim();
    const input = setInputOf(draft.values, schedule?.start);
    if (!schedule) await throwIfTaken(id);
    await client.schedules.set(id, input);
    navigateTo(`schedules/${id}`);
  };
  const leave = (): void => navigateTo(schedule ? `schedules/${schedule.id}` : 'schedules');

  return (
    <DraftForm requires="schedule.set" label="Schedule" className="card form" draft={draft} onSubmit={save}>
      <div className="fields">
        {!schedule && <Field label="Schedule id" required placeholder="nightly" {...draft.inputProps('id')} />}
        <Field label="Blueprint">
          <select required {...draft.inputProps('blueprint')}>
            <option value="">Choose…</option>
            {blueprintIds.map((id) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        </Field>
        <Field label="Version" type="number" min={1} placeholder="The current one" {...draft.inputProps('version')} />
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
      <Field label="Context, as JSON">
        <textarea rows={3} placeholder='{"city": "Oslo"}' {...draft.inputProps('context')} />
      </Field>
      <PoolField {...draft.inputProps('pool')} />
      <div className="actions">
        <button className="primary">{schedule ? 'Save' : 'Create'}</button>
        <DiscardButton draft={draft} onDiscarded={leave} />
      </div>
    </DraftForm>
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

/**
 * `set` would replace a schedule that has this id. The query `times` is answered from the log, so unlike `get` it also
 * finds a schedule that the view does not have yet.
 */
async function throwIfTaken(id: string): Promise<void> {
  const times = await client.schedules.times(id, { limit: 1 }).catch(ignoreNotFound);
  if (times) throw new Error(`There already is a schedule ${id}. Use another id, or edit that schedule`);
}
