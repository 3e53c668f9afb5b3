import type { KeyboardEvent, ReactNode } from 'react';
import type { ConversationSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { CommandButton } from '../ui/buttons.js';
import { CommandForm } from '../ui/command-form.js';
import { AttachButton, readAttachments, useAttachedFiles } from './attachments.js';

/**
 * The form at the bottom of a chat that sends the next message.
 * While a turn is open, it also has a button to abort that turn.
 */
export function Composer({ conversation: { id, openTurns } }: { conversation: ConversationSummary }): ReactNode {
  const draft = useFormDraft(`conversation/${id}`, { text: '' });
  const [files, setFiles] = useAttachedFiles(id);
  const hasFiles = files.length > 0;
  const [currentTurn] = openTurns;

  const send = async (): Promise<void> => {
    const { text } = draft.values;
    const attachments = hasFiles ? await readAttachments(files) : {};
    await client.conversations.send(id, { text, ...attachments });

    if (hasFiles) setFiles([]);
    // Only the text that was sent is removed. What was typed during the request stays.
    draft.set('text', (current) => (current.startsWith(text) ? current.slice(text.length) : current));
  };
  return (
    <CommandForm
      requires="conversation.send"
      label="Send a message"
      className="composer"
      onSubmit={send}
      shouldReset={false}
    >
      <textarea
        aria-label="Message"
        placeholder="Message. Shift+Enter begins a new line"
        rows={2}
        required={!hasFiles}
        onKeyDown={submitOnEnter}
        {...draft.inputProps('text')}
      />
      {currentTurn !== undefined && (
        <CommandButton
          requires="conversation.abort"
          onPress={() => client.conversations.abort(id, { turn: currentTurn })}
        >
          Abort
        </CommandButton>
      )}
      <AttachButton files={files} onChange={setFiles} />
      <button className="primary">Send</button>
    </CommandForm>
  );
}

function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  // While an input method is composing text, Enter only confirms that text.
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
