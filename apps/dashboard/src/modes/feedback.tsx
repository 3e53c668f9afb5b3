import type { ReactNode } from 'react';
import { readAll, type FeedbackSummary, type PersonaSummary } from 'wakeline/browser';
import { UnservedPool } from '../conversations/pool.js';
import { Remove } from '../conversations/remove.js';
import { Split } from '../conversations/split.js';
import { DraftForm } from '../drafts/form.js';
import { useDraft } from '../drafts/use-draft.js';
import { useList } from '../live/list.js';
import { useLoad } from '../live/load.js';
import { go, href, useAt, useRoute } from '../live/route.js';
import { client, useCallerName } from '../live/session.js';
import { Action, Field, type Fields } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { counted, newId } from '../ui/format.js';
import { Callout, Card, Empty, Facts, Show } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';
import { Screenshot } from './screenshot.js';

export function FeedbackPage(): ReactNode {
  const { id } = useRoute();
  return (
    <Split
      list={useList<FeedbackSummary>('feedback')}
      titleOf={({ title }) => title}
      noteOf={({ rating, opinions }) => (rating ? `${rating} of 10` : counted(opinions.length, 'persona'))}
      empty={
        <Empty command='wakeline feedback request ID --persona ada --context "…"'>Nobody has been asked yet.</Empty>
      }
    >
      {id ? <Opinions id={id} /> : <Ask />}
    </Split>
  );
}

function Opinions({ id }: { id: string }): ReactNode {
  const at = useAt();
  const loaded = useLoad({ kind: 'feedback', id }, [], (fresh) => client.feedback.get(id, { ...fresh, at }));
  return (
    <Show of={loaded}>
      {({ title, state, rating, summary, pageUrl, hasScreenshot, opinions, pool }) => (
        <Card title={title} tools={<Remove kind="feedback" />}>
          <Facts
            of={{
              State: <Badge state={state} />,
              Rating: rating && `${rating} of 10`,
              Summary: summary,
              Address: pageUrl,
              Screenshot: hasScreenshot && 'Sent with the question',
            }}
          />
          <ul className="rows">
            {opinions.map(({ persona, name, rating, comment, error, conversation }) => (
              <li key={persona}>
                <div className="bundle">
                  <a href={href(`conversations/${conversation}`)}>{name}</a>
                  {rating && <progress aria-label={`Rating of ${name}`} max={10} value={rating} />}
                  <strong>{rating && `${rating} of 10`}</strong>
                </div>
                {error ? (
                  <Callout tone="bad">
                    <ErrorText>{error}</ErrorText>
                  </Callout>
                ) : (
                  <p className="text">{comment ?? (state === 'writing' ? 'No answer yet.' : 'No comment.')}</p>
                )}
              </li>
            ))}
          </ul>
          {state === 'writing' && <UnservedPool pool={pool} />}
          {state === 'failed' && (
            <div className="pad">
              <Action need="feedback.retry" run={() => client.feedback.retry(id)}>
                Ask again
              </Action>
            </div>
          )}
        </Card>
      )}
    </Show>
  );
}

function Ask(): ReactNode {
  // An admin can read everyone's personas, but ask only their own.
  const owner = useCallerName();
  const personas = useLoad({ kind: 'persona' }, [owner], async (fresh) => {
    return (await readAll<PersonaSummary>(client, 'persona', 'list', { ...fresh, owner })).items;
  }).data;
  const draft = useDraft('new-feedback', { context: '', pageUrl: '', group: '', personas: '' });
  // A screenshot is large, so it has a draft of its own that is not stored again with each key.
  const picture = useDraft('new-feedback/screenshot', { image: '' });
  const screenshot = picture.values.image || undefined;
  const chosen = personas?.filter(({ id }) => draft.values.personas.split(' ').includes(id)) ?? [];
  const ids = chosen.map(({ id }) => id);
  const pool = chosen[0]?.pool;
  const toggle = (id: string): void =>
    draft.set('personas', (ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id]).join(' '));
  const ask = async (field: Fields): Promise<void> => {
    if (ids.length === 0) throw new Error('Choose at least one persona');
    const { entity } = await client.feedback.request(newId('feedback'), {
      personas: ids,
      context: field('context'),
      pageUrl: field('pageUrl') || undefined,
      group: draft.values.group === 'on',
      screenshot,
      pool,
    });
    picture.clear();
    go(`feedback/${entity.id}`);
  };
  return (
    <DraftForm need="feedback.request" label="Ask for feedback" className="card form" draft={draft} submit={ask}>
      <h2>Ask for feedback</h2>
      <fieldset>
        <legend>Your personas</legend>
        {personas?.map(({ id, name }) => (
          <Field key={id} label={name} type="checkbox" checked={ids.includes(id)} onChange={() => toggle(id)} />
        ))}
        {personas?.length === 0 && <a href={href('personas')}>Make one first</a>}
      </fieldset>
      {pool && <UnservedPool pool={pool} />}
      <Field label="What they are asked about">
        <textarea rows={4} required {...draft.text('context')} />
      </Field>
      <Field label="Its address, which goes to the model as text" {...draft.text('pageUrl')} />
      <Screenshot value={screenshot} set={(image = '') => picture.set('image', image)} />
      <Field label="Ask them together, and sum up" {...draft.check('group')} />
      <button className="primary">Ask</button>
    </DraftForm>
  );
}
