import type { ReactNode } from 'react';
import { readAll, type PersonaSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { createId } from '../api/create-id.js';
import { useCallerName } from '../api/session.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { NoWorkersWarning } from '../pools/no-workers-warning.js';
import { hrefTo, navigateTo } from '../routing/navigation.js';
import type { FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';
import { ScreenshotField } from './screenshot-field.js';

/** The form that asks some of the caller's personas for feedback on a text, with an optional address and screenshot. */
export function RequestFeedbackForm(): ReactNode {
  const personas = useOwnPersonas();
  // The field `personas` has the chosen personas' ids, separated by spaces.
  const draft = useFormDraft('new-feedback', { context: '', pageUrl: '', group: '', personas: '' });
  // A screenshot is large, so it has a draft of its own, which is not stored again at each keystroke.
  const screenshotDraft = useFormDraft('new-feedback/screenshot', { image: '' });
  const screenshot = screenshotDraft.values.image || undefined;

  // The draft may name a persona that has been deleted since.
  const idsInDraft = draft.values.personas.split(' ');
  const chosenPersonas = personas?.filter(({ id }) => idsInDraft.includes(id)) ?? [];
  const chosenIds = chosenPersonas.map(({ id }) => id);
  const pool = chosenPersonas[0]?.pool;

  const togglePersona = (id: string): void => {
    const ids = chosenIds.includes(id) ? chosenIds.filter((otherId) => otherId !== id) : [...chosenIds, id];
    draft.set('personas', ids.join(' '));
  };
  const requestFeedback = async (readField: FieldReader): Promise<void> => {
    if (chosenIds.length === 0) throw new Error('Choose at least one persona');
    const { entity } = await client.feedback.request(createId('feedback'), {
      personas: chosenIds,
      context: readField('context'),
      pageUrl: readField('pageUrl') || undefined,
      group: draft.values.group === 'on',
      screenshot,
      pool,
    });
    screenshotDraft.clear();
    navigateTo(`feedback/${entity.id}`);
  };

  return (
    <DraftForm
      requires="feedback.request"
      label="Ask for feedback"
      className="card form"
      draft={draft}
      onSubmit={requestFeedback}
    >
      <h2>Ask for feedback</h2>
      <fieldset>
        <legend>Your personas</legend>
        {personas?.map(({ id, name }) => (
          <Field
            key={id}
            label={name}
            type="checkbox"
            checked={chosenIds.includes(id)}
            onChange={() => togglePersona(id)}
          />
        ))}
        {personas?.length === 0 && <a href={hrefTo('personas')}>Create one first</a>}
      </fieldset>
      {pool && <NoWorkersWarning pool={pool} />}
      <Field label="What they are asked about">
        <textarea rows={4} required {...draft.inputProps('context')} />
      </Field>
      <Field label="Its address, which goes to the model as text" {...draft.inputProps('pageUrl')} />
      <ScreenshotField image={screenshot} onChange={(image) => screenshotDraft.set('image', image ?? '')} />
      <Field label="Ask them together, and sum up" {...draft.checkboxProps('group')} />
      <button className="primary">Ask</button>
    </DraftForm>
  );
}

/**
 * An admin can read everyone's personas, but may ask only their own for feedback.
 * The result is undefined while it loads.
 */
function useOwnPersonas(): PersonaSummary[] | undefined {
  const owner = useCallerName();
  const { data } = useLiveQuery({ kind: 'persona' }, [owner], (freshness) =>
    readAll<PersonaSummary>(client, 'persona', 'list', { ...freshness, owner }),
  );
  return data?.items;
}
