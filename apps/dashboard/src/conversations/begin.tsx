import { useRef, type ReactNode } from 'react';
import type { Permission } from 'wakeline/browser';
import { DraftForm } from '../drafts/form.js';
import { useDraft } from '../drafts/use-draft.js';
import { unlessMissing } from '../live/load.js';
import { go } from '../live/route.js';
import { client } from '../live/session.js';
import { Field, type Fields } from '../ui/actions.js';
import { newId } from '../ui/format.js';
import { PoolField } from './pool.js';

const PERMISSIONS: [Permission, label: string][] = [
  ['read', 'Read files'],
  ['write', 'Write files'],
  ['execute', 'Run programs'],
  ['message', 'Message other agents'],
];

export function Begin(): ReactNode {
  const draft = useDraft('new-conversation', {
    text: '',
    pool: 'default',
    read: '',
    write: '',
    execute: '',
    message: '',
  });
  // A conversation that was made here, and whose first message is not known to have been taken.
  const unsent = useRef<string>(undefined);
  const removeUnsent = async (): Promise<void> => {
    const id = unsent.current;
    // After a timeout, the message may have arrived all the same.
    const isEmpty = id && (await client.conversations.get(id).then(({ messageCount }) => messageCount === 0));
    if (isEmpty) await client.conversations.delete(id);
    unsent.current = undefined;
  };
  const begin = async (field: Fields): Promise<void> => {
    if (!field('text')) throw new Error('The first message must not be empty');
    await removeUnsent().catch(unlessMissing);
    const id = newId('chat');
    const permissions = PERMISSIONS.map(([name]) => name).filter((name) => draft.values[name]);
    unsent.current = id;
    try {
      await client.conversations.create(id, { pool: field('pool'), permissions });
      await client.conversations.send(id, { text: field('text') });
    } catch (refusal) {
      // If the removal fails too, the next Send tries it again.
      await Promise.allSettled([removeUnsent()]);
      throw refusal;
    }
    go(`conversations/${id}`);
  };
  return (
    <DraftForm
      need="conversation.create"
      label="Begin a conversation"
      className="card form"
      draft={draft}
      submit={begin}
    >
      <h2>Begin a conversation</h2>
      <Field label="First message">
        <textarea rows={4} required {...draft.text('text')} />
      </Field>
      <fieldset>
        <legend>Its tools may</legend>
        {PERMISSIONS.map(([name, label]) => (
          <Field key={name} label={label} {...draft.check(name)} />
        ))}
      </fieldset>
      <PoolField {...draft.text('pool')} />
      <button className="primary">Send</button>
    </DraftForm>
  );
}
