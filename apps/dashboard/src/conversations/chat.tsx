import { useEffect, useRef, useState, type ReactNode } from 'react';
import { readAll, type ConversationSummary, type Message } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { href, hrefOf, useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Remove } from './remove.js';
import { Action, Button, download, Form } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { counted } from '../ui/format.js';
import { Callout, Code, Empty, Show } from '../ui/parts.js';
import { Attach, attachmentsOf } from './attach.js';
import { Said } from './message.js';
import { Draft, useStream } from './stream.js';

const AT_ONCE = 50;

interface Talk {
  summary: ConversationSummary;
  messages: Message[];
}

export function Chat({ id }: { id: string }): ReactNode {
  const at = useAt();
  const [shown, setShown] = useState(AT_ONCE);
  // A message never changes, so only new ones are read.
  const loaded = useLoad<Talk>({ kind: 'conversation', id }, [shown], async (fresh, before) => {
    const summary = await client.conversations.get(id, { ...fresh, at });
    const { messageCount: count } = summary;
    const known = before?.messages ?? [];
    const from = (known.at(-1)?.index ?? Math.max(0, count - shown) - 1) + 1;
    const { items } =
      from < count ? await readAll<Message>(client, 'conversation', 'messages', { id, from }) : { items: [] };
    return { summary, messages: [...known, ...items.filter(({ index }) => index < count)] };
  });
  return (
    <section className="card chat" aria-label="Conversation">
      <Show of={loaded}>
        {(talk) => (
          <>
            <Title {...talk.summary} />
            <Transcript {...talk} showEarlier={() => setShown(talk.messages.length + AT_ONCE)} />
            <Composer {...talk.summary} />
          </>
        )}
      </Show>
    </section>
  );
}

function Title({ id, title, state, archived, tokens, owner, permissions, serves }: ConversationSummary): ReactNode {
  const at = useAt();
  const save = (format: 'json' | 'markdown', end: string): Promise<void> =>
    download(`${id}.${end}`, client.export(id, { format }));
  return (
    <div className="card-head">
      <div>
        <h2>
          {title || 'New conversation'} {state !== 'idle' && <Badge state={state} />}
        </h2>
        <small>
          <a href={href('audit', { kind: 'conversation', id })}>{id}</a> · {counted(tokens, 'token')}
          {owner !== 'unauthenticated' && ` · ${owner}`}
          {permissions.length > 0 && ` · may ${permissions.join(', ')}`}
          {serves && <a href={hrefOf(serves)}>{` · for ${serves.kind} ${serves.id}`}</a>}
        </small>
      </div>
      <div className="actions">
        {!at && <Button run={() => save('markdown', 'md')}>Export Markdown</Button>}
        {!at && <Button run={() => save('json', 'json')}>Export JSON</Button>}
        <Action run={() => client.conversations[archived ? 'unarchive' : 'archive'](id)}>
          {archived ? 'Unarchive' : 'Archive'}
        </Action>
        <Remove kind="conversation" />
      </div>
    </div>
  );
}

function Transcript({ summary, messages, showEarlier }: Talk & { showEarlier: () => void }): ReactNode {
  const { id, state, pool, calls, persona, lastTurn, serves, messageCount } = summary;
  const { draft, warning, messages: streamed } = useStream(id);
  const [box, pinned] = [useRef<HTMLDivElement>(null), useRef(true)];
  const speaker = persona ?? 'Model';
  // A queued message is stored before the earlier reply, and read after it.
  const all = [...messages, ...streamed.filter(({ index }) => index >= messageCount)].sort(
    (a, b) => (a.turn ?? a.index) - (b.turn ?? b.index) || a.index - b.index,
  );
  const [earlier, later] = [true, false].map((side) =>
    all
      .filter(({ turn, index }) => (turn ?? index) <= (draft?.turn ?? Infinity) === side)
      .map((message) => <Said key={message.index} {...{ message, speaker }} />),
  );
  useEffect(() => {
    const { current } = box;
    const observer = new ResizeObserver(() => pinned.current && current?.scrollTo(0, current.scrollHeight));
    if (current?.firstElementChild) observer.observe(current.firstElementChild);
    return () => observer.disconnect();
  }, []);
  const inputOf = (call: string): string | undefined =>
    all.flatMap((one) => one.calls ?? []).find((one) => one.call === call)?.input;
  return (
    <div
      {...{ ref: box, className: 'transcript', role: 'group', 'aria-label': 'Messages', tabIndex: 0 }}
      onScroll={({ currentTarget: it }) => (pinned.current = it.scrollHeight - it.scrollTop - it.clientHeight < 80)}
    >
      <div>
        {(messages[0]?.index ?? 0) > 0 && (
          <button className="more" onClick={showEarlier}>
            Earlier messages
          </button>
        )}
        {all.length === 0 && <Empty>Nothing has been said yet.</Empty>}
        <ol>
          {earlier}
          {draft && (
            <li className="message model">
              <small>
                <strong>{speaker}</strong>
              </small>
              <Draft text={draft.text} />
            </li>
          )}
          {later}
        </ol>
        {calls
          .filter((call) => call.state === 'asked')
          .map(({ call, tool, preview = '' }) => (
            <Callout key={call} tone="ask">
              <p>
                The model asks to call <strong>{tool}</strong>
              </p>
              <Code>{inputOf(call) ?? preview}</Code>
              <div className="actions">
                <Action className="primary" run={() => client.conversations.approve(id, { call: [call] })}>
                  Approve
                </Action>
                <Action run={() => client.conversations.reject(id, { call: [call] })}>Reject</Action>
              </div>
            </Callout>
          ))}
        {warning && <Callout tone="ask">{warning}</Callout>}
        {state === 'waiting' && !draft && <p className="muted">Waiting for a worker of the pool {pool}…</p>}
        {state === 'idle' && !serves && lastTurn && lastTurn.outcome !== 'completed' && (
          <Action run={() => client.conversations.retry(id)}>Try again</Action>
        )}
      </div>
    </div>
  );
}

function Composer({ id, openTurns: [turn] }: ConversationSummary): ReactNode {
  const [text, setText] = useState('');
  const [chosen, choose] = useState<File[]>([]);
  const send = async (): Promise<void> => {
    await client.conversations.send(id, { text, ...(chosen.length > 0 && (await attachmentsOf(chosen))) });
    choose((now) => (now === chosen ? [] : now));
    // What was typed meanwhile stays.
    setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
  };
  return (
    <Form label="Send a message" className="composer" submit={send} keep>
      <textarea
        {...{ 'aria-label': 'Message', placeholder: 'Message. Shift+Enter begins a new line', rows: 2, required: true }}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
      <Attach {...{ chosen, choose }} />
      {turn !== undefined && <Action run={() => client.conversations.abort(id, { turn })}>Abort</Action>}
      <button className="primary">Send</button>
    </Form>
  );
}
