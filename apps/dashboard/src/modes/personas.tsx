import type { ReactNode } from 'react';
import type { PersonaSummary } from 'wakeline/browser';
import { Markdown } from '../conversations/markdown.js';
import { PoolField } from '../conversations/pool.js';
import { Remove } from '../conversations/remove.js';
import { Split } from '../conversations/split.js';
import { Writing } from '../conversations/stream.js';
import { DraftForm } from '../drafts/form.js';
import { useDraft } from '../drafts/use-draft.js';
import { useList } from '../live/list.js';
import { useLoad } from '../live/load.js';
import { go, useAt, useRoute } from '../live/route.js';
import { client, useCallerName } from '../live/session.js';
import { Action, Field, type Fields } from '../ui/actions.js';
import { counted, newId } from '../ui/format.js';
import { Callout, Card, Empty, Facts, Show } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';

export function PersonasPage(): ReactNode {
  const { id } = useRoute();
  return (
    <Split
      list={useList<PersonaSummary>('persona')}
      titleOf={({ name }) => name}
      noteOf={({ attributes }) => counted(Object.keys(attributes).length, 'attribute')}
      empty={<Empty command="wakeline persona create ada --name Ada">There are no personas yet.</Empty>}
    >
      {id ? <Persona id={id} /> : <Edit />}
    </Split>
  );
}

function Persona({ id }: { id: string }): ReactNode {
  const at = useAt();
  const caller = useCallerName();
  const loaded = useLoad({ kind: 'persona', id }, [], (fresh) => client.personas.get(id, { ...fresh, at }));
  const chat = async (pool: string): Promise<void> =>
    go(`conversations/${(await client.conversations.create(newId('chat'), { persona: id, pool })).entity.id}`);
  return (
    <Show of={loaded}>
      {(persona) => {
        const { name, attributes, backstory, conversation, error, pool, owner } = persona;
        const tools = (
          <>
            {owner === caller && (
              <Action need="conversation.create" run={() => chat(pool)}>
                Chat
              </Action>
            )}
            <Action
              need="persona.backstory"
              disabled={Boolean(conversation)}
              confirm={
                backstory ? `Have a model write a new backstory for ${name}, in place of the present one?` : undefined
              }
              note="What the story should have in it"
              run={(hint) => client.personas.backstory(id, { hint })}
            >
              {backstory ? 'Replace its backstory' : 'Write its backstory'}
            </Action>
            <Remove kind="persona" />
          </>
        );
        return (
          <>
            {error && (
              <Callout tone="bad">
                <ErrorText>{error}</ErrorText>
              </Callout>
            )}
            {owner !== caller && (
              <Callout tone="none">Only its owner, {owner}, can chat with it or ask it for feedback.</Callout>
            )}
            <Card title={name} tools={tools}>
              <Facts of={attributes} />
              <div className="pad">
                {conversation ? (
                  <Writing conversation={conversation} pool={pool} />
                ) : (
                  <Markdown>{backstory || '*No backstory yet.*'}</Markdown>
                )}
              </div>
            </Card>
            <Edit persona={persona} />
          </>
        );
      }}
    </Show>
  );
}

function attributesIn(text: string): Record<string, string> {
  const lines = text.split('\n').filter((line) => line.trim());
  return Object.fromEntries(
    lines.map((line) => {
      const [, name, value = ''] = /^(.+?)[=:](.*)$/s.exec(line) ?? [];
      if (!name) throw new Error(`The attribute “${line}” must look like age: 36`);
      return [name.trim(), value.trim()];
    }),
  );
}

function Edit({ persona }: { persona?: PersonaSummary }): ReactNode {
  const lines = Object.entries(persona?.attributes ?? {}).map((pair) => pair.join(': '));
  const draft = useDraft(persona ? `persona/${persona.id}` : 'new-persona', {
    name: persona?.name ?? '',
    attributes: lines.join('\n'),
    backstory: persona?.backstory ?? '',
    pool: 'default',
  });
  const save = async (field: Fields): Promise<void> => {
    // Only what was edited is sent, so that nothing else is rewritten, or put back.
    const attributes = draft.edited.includes('attributes') ? attributesIn(field('attributes')) : undefined;
    const backstory = draft.edited.includes('backstory') ? field('backstory') : undefined;
    const input = { name: field('name'), attributes, backstory };
    if (persona) {
      await client.personas.change(persona.id, { ...input, ifRevision: persona.revision });
      return;
    }
    const { entity } = await client.personas.create(newId(input.name), { ...input, pool: field('pool') });
    go(`personas/${entity.id}`);
  };
  const label = persona ? 'Change it' : 'Make a persona';
  return (
    <DraftForm
      need={persona ? 'persona.change' : 'persona.create'}
      label={label}
      className="card form"
      draft={draft}
      submit={save}
    >
      <h2>{label}</h2>
      <Field label="Name" required {...draft.text('name')} />
      <Field label="Attributes, one on a line">
        <textarea rows={3} placeholder="age: 36" {...draft.text('attributes')} />
      </Field>
      <Field label="Backstory">
        <textarea rows={4} {...draft.text('backstory')} />
      </Field>
      {!persona && <PoolField {...draft.text('pool')} />}
      <button className="primary">Save</button>
    </DraftForm>
  );
}
