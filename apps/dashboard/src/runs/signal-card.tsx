import { useId, type ReactNode } from 'react';
import { client } from '../api/client.js';
import { useMayCommand } from '../api/permissions.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { Card } from '../ui/card.js';
import type { FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';
import { parseOptionalJsonField } from '../ui/parse-json-field.js';
import { showToast } from '../ui/toasts.js';
import { eventsNamed, type LoadedRun } from './use-run.js';

/** The form that sends a signal to a run. It suggests the signals that the run waits for. */
export function SignalCard({ record }: { record: LoadedRun }): ReactNode {
  const { id } = record.run;
  const maySignal = useMayCommand('run.signal');
  const draft = useFormDraft(`run/${id}/signal`, { name: '', value: '' });
  const nameListId = useId();
  if (!maySignal || !takesSignals(record)) return null;

  const awaitedNames = new Set(record.waits.flatMap(({ signal, end }) => (signal && !end ? signal : [])));
  const send = async (readField: FieldReader): Promise<void> => {
    const name = readField('name');
    await client.runs.signal(id, { name, value: parseOptionalJsonField('The value', readField('value')) });
    showToast(awaitedNames.has(name) ? `Sent ${name}` : `Sent ${name}. The run keeps it until it waits for that name`);
  };
  return (
    <Card title="Send a signal">
      <DraftForm requires="run.signal" label="Signal" draft={draft} onSubmit={send}>
        <Field label="Signal's name" required list={nameListId} {...draft.inputProps('name')} />
        <datalist id={nameListId}>
          {[...awaitedNames].map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <Field label="Value, as JSON (optional)">
          <textarea rows={2} placeholder='{"version": "2.1"}' {...draft.inputProps('value')} />
        </Field>
        <button>Send</button>
      </DraftForm>
    </Card>
  );
}

/** Any workflow may come to wait for a signal, but a blueprint's plan says whether its run will. */
function takesSignals(record: LoadedRun): boolean {
  const { outcome, unwinding, workflow } = record.run;
  if (outcome || unwinding) return false;
  if (workflow || record.waits.some(({ signal }) => signal)) return true;

  const plan = eventsNamed(record, 'planned').at(-1)?.decisions ?? [];
  return plan.some(({ skill }) => skill === 'waitFor');
}
