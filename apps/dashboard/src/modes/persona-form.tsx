import type { ReactNode } from 'react';
import type { PersonaSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { createId } from '../api/create-id.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { PoolField } from '../pools/pool-field.js';
import { navigateTo } from '../routing/navigation.js';
import type { FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';

/** A name and a value, separated by the line's first colon or equals sign. */
const ATTRIBUTE_LINE = /^(.+?)[=:](.*)$/s;

/** The form that changes a persona. With no persona, it creates one. */
export function PersonaForm({ persona }: { persona?: PersonaSummary }): ReactNode {
  const draft = useFormDraft(persona ? `persona/${persona.id}` : 'new-persona', {
    name: persona?.name ?? '',
    attributes: formatAttributes(persona?.attributes ?? {}),
    backstory: persona?.backstory ?? '',
    pool: 'default',
  });

  const save = async (readField: FieldReader): Promise<void> => {
    // These two are sent only if they were edited, so that a save neither reformats them nor restores an older version.
    const attributes = draft.editedFields.includes('attributes') ? parseAttributes(readField('attributes')) : undefined;
    const backstory = draft.editedFields.includes('backstory') ? readField('backstory') : undefined;
    const input = { name: readField('name'), attributes, backstory };

    if (persona) {
      await client.personas.change(persona.id, { ...input, ifRevision: persona.revision });
    } else {
      const { entity } = await client.personas.create(createId(input.name), { ...input, pool: readField('pool') });
      navigateTo(`personas/${entity.id}`);
    }
  };

  const title = persona ? 'Change it' : 'Create a persona';
  return (
    <DraftForm
      requires={persona ? 'persona.change' : 'persona.create'}
      label={title}
      className="card form"
      draft={draft}
      onSubmit={save}
    >
      <h2>{title}</h2>
      <Field label="Name" required {...draft.inputProps('name')} />
      <Field label="Attributes, one on a line">
        <textarea rows={3} placeholder="age: 36" {...draft.inputProps('attributes')} />
      </Field>
      <Field label="Backstory">
        <textarea rows={4} {...draft.inputProps('backstory')} />
      </Field>
      {!persona && <PoolField {...draft.inputProps('pool')} />}
      <button className="primary">Save</button>
    </DraftForm>
  );
}

function formatAttributes(attributes: Record<string, string>): string {
  const lines = Object.entries(attributes).map(([name, value]) => `${name}: ${value}`);
  return lines.join('\n');
}

function parseAttributes(text: string): Record<string, string> {
  const lines = text.split('\n').filter((line) => line.trim());
  return Object.fromEntries(lines.map(parseAttribute));
}

function parseAttribute(line: string): [name: string, value: string] {
  const [, name, value = ''] = ATTRIBUTE_LINE.exec(line) ?? [];
  if (!name) throw new Error(`The attribute “${line}” must look like age: 36`);
  return [name.trim(), value.trim()];
}
