import { useState, type ReactNode } from 'react';
import { readMessagesOfCall, type CallSummary, type CloudEvent } from 'wakeline/browser';
import { client } from '../../api/client.js';
import { ignoreNotFound } from '../../api/errors.js';
import { useLiveQuery } from '../../api/use-live-query.js';
import { CommandButton } from '../../ui/buttons.js';
import { Card } from '../../ui/card.js';
import { capitalize, formatCount } from '../../ui/format.js';
import { CodeBlock } from '../../ui/text.js';
import { WhenLoaded } from '../../ui/when-loaded.js';

/** An agent sends its whole history with each call, and what is new is at the end. */
const INITIAL_MESSAGE_COUNT = 20;

/** A call's prompt and reply as plain text, for a caller who may read its transcript. */
export function TranscriptCard({ call }: { call: CallSummary }): ReactNode {
  const { id } = call;
  const matches = ({ type, data }: CloudEvent): boolean =>
    type !== 'wakeline.transcript.recorded.v1' || data.call === id;
  const query = useLiveQuery({ kind: 'transcript', matches }, [id], async (freshness) => {
    // `readMessagesOfCall` takes no minimum position, so this query is sent only to wait until the view has caught up.
    await client.transcripts.list({ ...freshness, call: id, limit: 1 });
    return (await readMessagesOfCall(client, id).catch(ignoreNotFound)) ?? null;
  });

  return (
    <Card title="Prompt and reply" actions={query.data && <EraseButton transcriptId={query.data.transcript} />}>
      <WhenLoaded query={query}>
        {(text) => (text ? <Messages messages={text.messages} /> : <p className="padded muted">{whyNoText(call)}</p>)}
      </WhenLoaded>
    </Card>
  );
}

function EraseButton({ transcriptId }: { transcriptId: string }): ReactNode {
  return (
    <CommandButton
      requires="transcript.delete"
      className="danger"
      confirmText="Erase this transcript for good? That erases the prompts and replies of all its calls, not only of this call. The calls stay, with their cost."
      onPress={() => client.transcripts.delete(transcriptId)}
    >
      Erase the transcript
    </CommandButton>
  );
}

function Messages({ messages }: { messages: { role: string; text: string }[] }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const hiddenCount = showsAll ? 0 : Math.max(0, messages.length - INITIAL_MESSAGE_COUNT);
  return (
    <ol className="rows call-messages">
      {hiddenCount > 0 && (
        <li>
          <button type="button" onClick={() => setShowsAll(true)}>
            Show {formatCount(hiddenCount, 'earlier message')}
          </button>
        </li>
      )}
      {messages.slice(hiddenCount).map(({ role, text }, index) => (
        <li key={hiddenCount + index}>
          <h3>{capitalize(role)}</h3>
          <CodeBlock>{text}</CodeBlock>
        </li>
      ))}
    </ol>
  );
}

function whyNoText({ outcome, source }: CallSummary): string {
  if (outcome === 'refused') return 'The text of a refused call is not recorded.';
  if (source === 'conversation') return "The text is in the call's conversation.";
  if (outcome === null) return 'The text is recorded when the call ends.';

  const reasons = "It was not recorded, has been erased, or is another owner's.";
  const hint = source === 'run' ? " The run's page has what the run recorded." : '';
  return `There is no text to show. ${reasons}${hint}`;
}
