import { useRef, type ReactNode } from 'react';
import type { Permission } from 'wakeline/browser';
import { client } from '../api/client.js';
import { createId } from '../api/create-id.js';
import { ignoreNotFound } from '../api/errors.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { PoolField } from '../pools/pool-field.js';
import { navigateTo } from '../routing/navigation.js';
import type { FieldReader } from '../ui/command-form.js';
import { Field } from '../ui/field.js';

const PERMISSION_CHOICES: { permission: Permission; label: string }[] = [
  { permission: 'read', label: 'Read files' },
  { permission: 'write', label: 'Write files' },
  { permission: 'execute', label: 'Run programs' },
  { permission: 'message', label: 'Message other agents' },
];

/**
 * Creates a conversation and sends its first message. Those are two commands, so if the message is refused,
 * the form deletes the empty conversation again.
 */
export function NewChatForm(): ReactNode {
  const draft = useFormDraft('new-conversation', {
    text: '',
    pool: 'default',
    read: '',
    write: '',
    execute: '',
    message: '',
  });
  // The id of a conversation that this form created, and whose first message is not known to have arrived.
  const unconfirmedId = useRef<string>(undefined);

  const cleanUpUnconfirmed = async (): Promise<void> => {
    if (unconfirmedId.current) await deleteIfEmpty(unconfirmedId.current);
    unconfirmedId.current = undefined;
  };

  const beginChat = async (readField: FieldReader): Promise<void> => {
    const text = readField('text');
    if (!text) throw new Error('The first message must not be empty');
    await cleanUpUnconfirmed().catch(ignoreNotFound);

    const id = createId('chat');
    const permissions = PERMISSION_CHOICES.map(({ permission }) => permission).filter(
      (permission) => draft.values[permission],
    );
    unconfirmedId.current = id;
    try {
      await client.conversations.create(id, { pool: readField('pool'), permissions });
      await client.conversations.send(id, { text });
    } catch (error) {
      // If the clean-up fails too, the next press of Send tries it again.
      await Promise.allSettled([cleanUpUnconfirmed()]);
      throw error;
    }
    navigateTo(`conversations/${id}`);
  };

  return (
    <DraftForm
      requires="conversation.create"
      label="Begin a conversation"
      className="card form"
      draft={draft}
      onSubmit={beginChat}
    >
      <h2>Begin a conversation</h2>
      <Field label="First message">
        <textarea rows={4} required {...draft.inputProps('text')} />
      </Field>
      <fieldset>
        <legend>Its tools may</legend>
        {PERMISSION_CHOICES.map(({ permission, label }) => (
          <Field key={permission} label={label} {...draft.checkboxProps(permission)} />
        ))}
      </fieldset>
      <PoolField {...draft.inputProps('pool')} />
      <button className="primary">Send</button>
    </DraftForm>
  );
}

/** A message whose request timed out may have arrived all the same, and then its conversation must stay. */
async function deleteIfEmpty(conversationId: string): Promise<void> {
  const { messageCount } = await client.conversations.get(conversationId);
  if (messageCount === 0) await client.conversations.delete(conversationId);
}
