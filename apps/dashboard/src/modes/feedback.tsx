import { useState, type ReactNode } from 'react';
import type { FeedbackSummary, PersonaSummary } from 'wakeline/browser';
import { Remove } from '../conversations/remove.js';
import { Split } from '../conversations/split.js';
import { useList } from '../live/list.js';
import { useLoad } from '../live/load.js';
import { go, href, useAt, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Action, Field, Form, type Fields } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { counted, newId } from '../ui/format.js';
import { Card, Empty, Facts, Show } from '../ui/parts.js';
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
      {({ title, state, rating, summary, pageUrl, hasScreenshot, opinions }) => (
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
                <p className={error ? 'bad' : 'text'}>
                  {error ?? comment ?? (state === 'writing' ? 'Writing…' : 'No comment.')}
                </p>
              </li>
            ))}
          </ul>
          {state === 'failed' && <Action run={() => client.feedback.retry(id)}>Ask again</Action>}
        </Card>
      )}
    </Show>
  );
}

function Ask(): ReactNode {
  const personas = useList<PersonaSummary>('persona').data?.items;
  const [screenshot, setScreenshot] = useState<string>();
  const ask = async (field: Fields, data: FormData): Promise<void> => {
    const chosen = data.getAll('persona') as string[];
    const { entity } = await client.feedback.request(newId('feedback'), {
      ...{ personas: chosen, context: field('context'), pageUrl: field('pageUrl') || undefined, screenshot },
      ...{ group: data.has('group'), pool: personas?.find(({ id }) => id === chosen[0])?.pool },
    });
    go(`feedback/${entity.id}`);
  };
  return (
    <Form label="Ask for feedback" className="card form" submit={ask}>
      <h2>Ask for feedback</h2>
      <fieldset>
        <legend>Personas</legend>
        {personas?.map(({ id, name }) => (
          <Field key={id} label={name} name="persona" value={id} type="checkbox" />
        ))}
        {personas?.length === 0 && <a href={href('personas')}>Make one first</a>}
      </fieldset>
      <Field label="What they are asked about">
        <textarea name="context" rows={4} required />
      </Field>
      <Field label="Its address, which goes to the model as text" name="pageUrl" />
      <Screenshot value={screenshot} set={setScreenshot} />
      <Field label="Ask them together, and sum up" name="group" type="checkbox" />
      <button className="primary">Ask</button>
    </Form>
  );
}
