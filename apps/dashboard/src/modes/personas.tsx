import type { ReactNode } from 'react';
import type { PersonaSummary } from 'wakeline/browser';
import { Markdown } from '../conversations/markdown.js';
import { Remove } from '../conversations/remove.js';
import { Split } from '../conversations/split.js';
import { Writing } from '../conversations/stream.js';
import { useList } from '../live/list.js';
import { useLoad } from '../live/load.js';
import { go, useAt, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Action, Field, Form, type Fields } from '../ui/actions.js';
import { counted, newId } from '../ui/format.js';
import { Callout, Card, Empty, Facts, Show } from '../ui/parts.js';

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
  const loaded = useLoad({ kind: 'persona', id }, [], (fresh) => client.personas.get(id, { ...fresh, at }));
  const chat = async (pool: string): Promise<void> =>
    go(`conversations/${(await client.conversations.create(newId('chat'), { persona: id, pool })).entity.id}`);
  return (
    <Show of={loaded}>
      {(persona) => {
        const { name, attributes, backstory, conversation, error, pool } = persona;
        const tools = (
          <>
            <Action run={() => chat(pool)}>Chat</Action>
            <Action disabled={Boolean(conversation)} run={() => client.personas.backstory(id)}>
              Write its backstory
            </Action>
            <Remove kind="persona" />
          </>
        );
        return (
          <>
            {error && <Callout tone="bad">{error}</Callout>}
            <Card title={name} tools={tools}>
              <Facts of={attributes} />
              <div className="pad">
                {conversation ? (
                  <Writing conversation={conversation} />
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
  const shown = {
    name: persona?.name ?? '',
    attributes: Object.entries(persona?.attributes ?? {})
      .map((pair) => pair.join(': '))
      .join('\n'),
    backstory: persona?.backstory ?? '',
  };
  const save = async (field: Fields): Promise<unknown> => {
    // Only what was edited is sent, so that nothing else is rewritten, or put back.
    const edited = (name: keyof typeof shown): string | undefined =>
      field(name) === shown[name].trim() ? undefined : field(name);
    const attributes = edited('attributes') === undefined ? undefined : attributesIn(field('attributes'));
    const input = { name: field('name'), attributes, backstory: edited('backstory') };
    if (persona) return client.personas.change(persona.id, input);
    return go(
      `personas/${(await client.personas.create(newId(input.name), { ...input, pool: field('pool') })).entity.id}`,
    );
  };
  const label = persona ? 'Change it' : 'Make a persona';
  return (
    <Form label={label} className="card form" submit={save} keep>
      <h2>{label}</h2>
      <Field key={shown.name} label="Name" name="name" defaultValue={shown.name} required />
      <Field label="Attributes, one on a line">
        <textarea
          key={shown.attributes}
          name="attributes"
          rows={3}
          placeholder="age: 36"
          defaultValue={shown.attributes}
        />
      </Field>
      <Field label="Backstory">
        <textarea key={shown.backstory} name="backstory" rows={4} defaultValue={shown.backstory} />
      </Field>
      {!persona && <Field label="Pool of workers" name="pool" defaultValue="default" required />}
      <button className="primary">Save</button>
    </Form>
  );
}
