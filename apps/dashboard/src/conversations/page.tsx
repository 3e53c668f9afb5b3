import { useState, type ReactNode } from 'react';
import type { ConversationSummary, ImportReport, Permission } from 'wakeline/browser';
import { useList } from '../live/list.js';
import { go, href, setParams, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { FeedbackPage } from '../modes/feedback.js';
import { PersonasPage } from '../modes/personas.js';
import { ProjectsPage } from '../modes/projects.js';
import { Field, Form, May, type Fields } from '../ui/actions.js';
import { capital, counted, newId } from '../ui/format.js';
import { Callout, Empty, Filter, Head } from '../ui/parts.js';
import { Chat } from './chat.js';
import { Split } from './split.js';

const TABS = { conversations: Conversations, personas: PersonasPage, feedback: FeedbackPage, projects: ProjectsPage };
const PERMISSIONS = {
  read: 'Read files',
  write: 'Write files',
  execute: 'Run programs',
  message: 'Message other agents',
};

export default function TalkPage(): ReactNode {
  const { page, id } = useRoute();
  const Tab = TABS[page as keyof typeof TABS];
  const tabs = (
    <nav className="tabs" aria-label="Modes">
      {Object.keys(TABS).map((name) => (
        <a key={name} href={href(name)} aria-current={name === page && 'page'}>
          {name === 'conversations' ? 'Chats' : capital(name)}
        </a>
      ))}
    </nav>
  );
  return (
    <>
      <Head title="Conversations" beside={tabs}>
        {id && (
          <May>
            <a className="button" href={href(page)}>
              New
            </a>
          </May>
        )}
      </Head>
      <Tab />
    </>
  );
}

function Conversations(): ReactNode {
  const { id, params } = useRoute();
  const archived = Boolean(params.archived);
  const list = useList<ConversationSummary>('conversation', { search: params.q?.trim() || undefined, archived });
  const above = (
    <div className="filters pad">
      <Filter name="q" label="Search" />
      <Field
        label="Archived"
        type="checkbox"
        checked={archived}
        onChange={() => setParams({ archived: archived ? '' : '1' })}
      />
    </div>
  );
  return (
    <Split
      {...{ list, above }}
      titleOf={({ title }) => title}
      noteOf={({ messageCount }) => counted(messageCount, 'message')}
      empty={<Empty command="wakeline chat">No conversation is here.</Empty>}
    >
      {id ? (
        <Chat id={id} />
      ) : (
        <>
          <Begin />
          <Import />
        </>
      )}
    </Split>
  );
}

function Begin(): ReactNode {
  const [id] = useState(() => newId('chat'));
  const begin = async (field: Fields, data: FormData): Promise<void> => {
    await client.conversations.create(id, { pool: field('pool'), permissions: data.getAll('may') as Permission[] });
    await client.conversations.send(id, { text: field('text') });
    go(`conversations/${id}`);
  };
  return (
    <Form label="Begin a conversation" className="card form" submit={begin}>
      <h2>Begin a conversation</h2>
      <Field label="First message">
        <textarea name="text" rows={4} required />
      </Field>
      <fieldset>
        <legend>Its tools may</legend>
        {Object.entries(PERMISSIONS).map(([value, label]) => (
          <Field key={value} name="may" type="checkbox" {...{ label, value }} />
        ))}
      </fieldset>
      <Field label="Pool of workers" name="pool" defaultValue="default" required />
      <button className="primary">Send</button>
    </Form>
  );
}

function Import(): ReactNode {
  const [report, setReport] = useState<ImportReport>();
  const bringIn = async (_: Fields, data: FormData): Promise<void> => {
    const file = data.get('file') as File;
    setReport(undefined);
    setReport(await client.import(new Uint8Array(await file.arrayBuffer()), { name: file.name }));
  };
  return (
    <Form label="Import" className="card form" submit={bringIn}>
      <h2>Import</h2>
      <Field label="Old records or an export, as JSON or JSON Lines" name="file" type="file" required />
      <button>Import</button>
      <div role="status">
        {report && (
          <Callout tone={report.failed.length > 0 ? 'bad' : 'good'}>
            Imported {report.imported} of {counted(report.total, 'record')}
            {report.failed.slice(0, 100).map(({ id, error }, at) => (
              <p key={at}>{error.startsWith(`${id}:`) ? error : `${id}, ${error}`}</p>
            ))}
          </Callout>
        )}
      </div>
    </Form>
  );
}
