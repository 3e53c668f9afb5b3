import type { KeyboardEvent, ReactNode } from 'react';
import type { ConversationSummary } from 'wakeline/browser';
import { useDraft } from '../drafts/use-draft.js';
import { client } from '../live/session.js';
import { Action, Form } from '../ui/actions.js';
import { Attach, attachmentsOf, useAttached } from './attach.js';

function sendOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

export function Composer({ id, openTurns: [turn] }: ConversationSummary): ReactNode {
  const draft = useDraft(`conversation/${id}`, { text: '' });
  const [chosen, choose] = useAttached(id);
  const send = async (): Promise<void> => {
    const { text } = draft.values;
    await client.conversations.send(id, { text, ...(chosen.length > 0 && (await attachmentsOf(chosen))) });
    if (chosen.length > 0) choose([]);
    // What was typed meanwhile stays.
    draft.set('text', (now) => (now.startsWith(text) ? now.slice(text.length) : now));
  };
  return (
    <Form need="conversation.send" label="Send a message" className="composer" submit={send} keep>
      <textarea
        aria-label="Message"
        placeholder="Message. Shift+Enter begins a new line"
        rows={2}
        required={chosen.length === 0}
        onKeyDown={sendOnEnter}
        {...draft.text('text')}
      />
      {turn !== undefined && (
        <Action need="conversation.abort" run={() => client.conversations.abort(id, { turn })}>
          Abort
        </Action>
      )}
      <Attach chosen={chosen} choose={choose} />
      <button className="primary">Send</button>
    </Form>
  );
}
