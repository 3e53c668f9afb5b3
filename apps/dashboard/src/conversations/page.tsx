import { useState, type ReactNode } from 'react';
import type { ConversationSummary, ImportReport } from 'wakeline/browser';
import { useList } from '../live/list.js';
import { here, href, setParams, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { FeedbackPage } from '../modes/feedback.js';
import { PersonasPage } from '../modes/personas.js';
import { ProjectsPage } from '../modes/projects.js';
import { Field, Form, May, type Fields } from '../ui/actions.js';
import { capital, counted } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { Callout, Empty, Filter, Head } from '../ui/parts.js';
import { Begin } from './begin.js';
import { Chat } from './chat.js';
import { Split } from './split.js';

const TABS = { conversations: Conversations, personas: PersonasPage, feedback: FeedbackPage, projects: ProjectsPage };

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
          <May need="conversation.create">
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
  const search = params.q?.trim() || undefined;
  const list = useList<ConversationSummary>('conversation', { search, archived });
  const above = (
    <>
      <div className="filters pad">
        <Filter name="q" label="Search" />
        <Field
          label="Archived"
          type="checkbox"
          checked={archived}
          onChange={() => setParams({ archived: archived ? '' : '1' })}
        />
      </div>
      {search && <OtherMatches key={String(archived)} search={search} archived={archived} />}
    </>
  );
  return (
    <Split
      {...{ list, above }}
      titleOf={({ title }) => title || 'New conversation'}
      noteOf={({ messageCount }) => counted(messageCount, 'message')}
      empty={
        search || archived ? (
          <Empty>
            No {archived ? 'archived' : 'unarchived'} conversation {search ? 'matches' : 'is here'}.
          </Empty>
        ) : (
          <Empty command="wakeline chat">No conversation is here.</Empty>
        )
      }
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

/** A search looks among the archived conversations or among the others, and this says what it has left out. */
function OtherMatches({ search, archived }: { search: string; archived: boolean }): ReactNode {
  const { data } = useList<ConversationSummary>('conversation', { search, archived: !archived });
  if (!data?.items.length) return null;
  const { items, more } = data;
  const found = counted(items.length, archived ? 'unarchived conversation' : 'archived conversation');
  return (
    <p className="pad">
      <a href={here({ archived: archived ? '' : '1' })}>
        {more ? `Over ${found}` : found} {items.length === 1 ? 'matches' : 'match'}
      </a>
    </p>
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
    <Form need="conversation.import" label="Import" className="card form" submit={bringIn}>
      <h2>Import</h2>
      <Field
        label="Old records, or an export of Wakeline, ChatGPT, Claude or Open WebUI, as JSON or JSON Lines"
        name="file"
        type="file"
        required
      />
      <button>Import</button>
      <div role="status">
        {report && (
          <Callout tone={report.failed.length > 0 ? 'bad' : 'good'}>
            Imported {report.imported} of {counted(report.total, 'record')}
            <Paged items={report.failed}>
              {(failed) =>
                failed.map(({ id, error }, at) => (
                  <p key={at}>{error.startsWith(`${id}:`) ? error : `${id}, ${error}`}</p>
                ))
              }
            </Paged>
          </Callout>
        )}
      </div>
    </Form>
  );
}
