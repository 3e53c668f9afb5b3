import { useEffect, useRef, useState, type ReactNode } from 'react';
import { readAll, type ConversationSummary, type Message, type Turn } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { href, hrefOf, useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Remove } from './remove.js';
import { Action, Button, download } from '../ui/actions.js';
import { Badge } from '../ui/badge.js';
import { counted } from '../ui/format.js';
import { Callout, Empty, Show } from '../ui/parts.js';
import { Prose } from '../ui/text.js';
import { Composer } from './composer.js';
import { Said } from './message.js';
import { useNames, type Names } from './names.js';
import { UnservedPool } from './pool.js';
import { Draft, useStream } from './stream.js';
import { ToolInput } from './tool-input.js';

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
        {(talk) => <Opened {...talk} showEarlier={() => setShown(talk.messages.length + AT_ONCE)} />}
      </Show>
    </section>
  );
}

type OpenedProps = Talk & { showEarlier: () => void };

function Opened(talk: OpenedProps): ReactNode {
  const names = useNames(talk.summary, talk.messages);
  return (
    <>
      <Title {...talk.summary} names={names} />
      <Transcript {...talk} names={names} />
      <Composer {...talk.summary} />
    </>
  );
}

function Title({
  id,
  title,
  state,
  archived,
  tokens,
  owner,
  permissions,
  serves,
  names,
}: ConversationSummary & { names: Names }): ReactNode {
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
          {serves && <a href={hrefOf(serves)}>{` · for the ${serves.kind} ${names.served ?? ''}`}</a>}
        </small>
      </div>
      <div className="actions">
        {!at && <Button run={() => save('markdown', 'md')}>Export Markdown</Button>}
        {!at && <Button run={() => save('json', 'json')}>Export JSON</Button>}
        <Action need="conversation.archive" run={() => client.conversations[archived ? 'unarchive' : 'archive'](id)}>
          {archived ? 'Unarchive' : 'Archive'}
        </Action>
        <Remove kind="conversation" />
      </div>
    </div>
  );
}

function Transcript({ summary, messages, showEarlier, names }: OpenedProps & { names: Names }): ReactNode {
  const { id, state, pool, calls, lastTurn, serves, messageCount } = summary;
  const { draft, warning, messages: streamed } = useStream(id);
  const box = useRef<HTMLDivElement>(null);
  // While the reader is at the end, the box scrolls on with each new line.
  const pinned = useRef(true);
  // A queued message is stored before the earlier reply, and read after it.
  const all = [...messages, ...streamed.filter(({ index }) => index >= messageCount)].sort(
    (a, b) => (a.turn ?? a.index) - (b.turn ?? b.index) || a.index - b.index,
  );
  const isAfterDraft = ({ turn, index }: Message): boolean => draft !== undefined && (turn ?? index) > draft.turn;
  const show = (message: Message): ReactNode => <Said key={message.index} message={message} names={names} />;
  const earlier = all.filter((message) => !isAfterDraft(message)).map(show);
  const later = all.filter(isAfterDraft).map(show);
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
                <strong>{names.model}</strong>
              </small>
              <Draft text={draft.text} />
            </li>
          )}
          {later}
        </ol>
        {calls
          .filter((call) => call.state === 'asked')
          .map(({ call, tool, preview = '' }) => (
            <Question key={call} id={id} call={call} tool={tool} asker={names.model} input={inputOf(call) ?? preview} />
          ))}
        {state === 'idle' && lastTurn && <Unread {...lastTurn} />}
        {warning && <Callout tone="ask">{warning}</Callout>}
        {state === 'waiting' && !draft && <p className="muted">Waiting for a worker of the pool {pool}…</p>}
        {state === 'waiting' && !draft && <UnservedPool pool={pool} />}
        {state === 'idle' && !serves && lastTurn && lastTurn.outcome !== 'completed' && (
          <Action need="conversation.retry" run={() => client.conversations.retry(id)}>
            Try again
          </Action>
        )}
      </div>
    </div>
  );
}

function Question({
  id,
  call,
  tool,
  asker,
  input,
}: Record<'id' | 'call' | 'tool' | 'asker' | 'input', string>): ReactNode {
  return (
    <Callout tone="ask">
      <p>
        {asker === 'Model' ? 'The model' : asker} asks to call <strong>{tool}</strong>
      </p>
      <ToolInput>{input}</ToolInput>
      <div className="actions">
        <Action
          need="conversation.approve"
          className="primary"
          run={() => client.conversations.approve(id, { call: [call] })}
        >
          Approve
        </Action>
        <Action
          need="conversation.reject"
          confirm={`Reject this call of ${tool}? The model is told, and goes on.`}
          note="Why, for the model"
          run={(note) => client.conversations.reject(id, { call: [call], note })}
        >
          Reject
        </Action>
      </div>
    </Callout>
  );
}

/** What the model did not get to read in a turn. */
function Unread({ trimmed, warning }: Turn): ReactNode {
  return (
    <>
      {Boolean(trimmed) && (
        <p className="muted">The model did not see {counted(trimmed ?? 0, 'earlier message')}, to fit its context.</p>
      )}
      {warning && (
        <Callout tone="ask">
          <Prose>{warning}</Prose>
        </Callout>
      )}
    </>
  );
}
