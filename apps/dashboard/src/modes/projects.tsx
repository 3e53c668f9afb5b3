import { useState, type ReactNode } from 'react';
import { readAll, type HistoryItem, type ProjectSummary } from 'wakeline/browser';
import { History } from '../audit/story.js';
import { Markdown } from '../conversations/markdown.js';
import { Remove } from '../conversations/remove.js';
import { Split } from '../conversations/split.js';
import { Writing } from '../conversations/stream.js';
import { useList } from '../live/list.js';
import { useLoad, type Fresh } from '../live/load.js';
import { go, here, setParams, useAt, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Action, Field, Form, type Fields } from '../ui/actions.js';
import { Icon, toneOf } from '../ui/badge.js';
import { newId } from '../ui/format.js';
import { Callout, Card, Empty, Show } from '../ui/parts.js';

type StageSummary = ProjectSummary['stages'][number];

export function ProjectsPage(): ReactNode {
  const { id } = useRoute();
  return (
    <Split
      list={useList<ProjectSummary>('project')}
      titleOf={({ title }) => title}
      noteOf={({ stages }) =>
        `${stages.filter(({ state }) => state === 'completed').length} of ${stages.length} stages`
      }
      empty={<Empty command="wakeline project create shop --stage idea --stage plan">There are no projects yet.</Empty>}
    >
      {id ? <Project id={id} /> : <Begin />}
    </Split>
  );
}

function Begin(): ReactNode {
  const begin = async (field: Fields): Promise<void> => {
    const stages = field('stages').split(/\s*\n\s*/);
    const input = { title: field('title'), stages, pool: field('pool') };
    go(`projects/${(await client.projects.create(newId(input.title), input)).entity.id}`);
  };
  return (
    <Form label="Begin a project" className="card form" submit={begin}>
      <h2>Begin a project</h2>
      <Field label="Title" name="title" required />
      <Field label="Stages, one on a line">
        <textarea name="stages" rows={4} defaultValue={'Idea\nRequirements\nDesign\nPlan'} required />
      </Field>
      <Field label="Pool of workers" name="pool" defaultValue="default" required />
      <button className="primary">Begin</button>
    </Form>
  );
}

function Project({ id }: { id: string }): ReactNode {
  const { at, stage: named } = useRoute().params;
  const loaded = useLoad({ kind: 'project', id }, [], (fresh) => client.projects.get(id, { ...fresh, at }));
  return (
    <Show of={loaded}>
      {({ title, stages, next }) => {
        const open =
          stages.find(({ stage }) => stage === named) ?? stages.find(({ stage }) => stage === next) ?? stages[0];
        return (
          <>
            <Card title={title} tools={<Remove kind="project" />}>
              <nav className="phases pad" aria-label="Stages">
                {stages.map(({ stage, state }) => (
                  <a
                    key={stage}
                    className={toneOf(state)}
                    href={here({ stage })}
                    aria-current={stage === open?.stage && 'step'}
                  >
                    <span>
                      <Icon tone={toneOf(state)} /> {stage}
                    </span>
                    <small>{state}</small>
                  </a>
                ))}
              </nav>
              {open && <Stage key={open.stage} id={id} {...open} />}
            </Card>
            <History kind="project" id={id} />
          </>
        );
      }}
    </Show>
  );
}

async function contentOf(id: string, stage: string, at: string | undefined, fresh: Fresh): Promise<string> {
  if (!at) return (await client.projects.stage(id, { ...fresh, stage })).content;
  const { items } = await readAll<HistoryItem>(client, 'project', 'events', { id, at });
  const texts = items.flatMap(({ event: { data } }) =>
    data.stage === stage && typeof data.content === 'string' ? data.content : [],
  );
  return texts.at(-1) ?? '';
}

function Stage({ id, stage, state, conversation, error }: StageSummary & { id: string }): ReactNode {
  const at = useAt();
  const { data: content } = useLoad({ kind: 'project', id }, [stage], (fresh) => contentOf(id, stage, at, fresh));
  const [editing, setEditing] = useState(false);
  const save = async (_: Fields, data: FormData): Promise<void> => {
    await client.projects.save(id, { stage, content: data.get('content') as string });
    setEditing(false);
  };
  if (editing && !at)
    return (
      <Form label={`Edit ${stage}`} submit={save}>
        <textarea name="content" aria-label="Content" rows={14} defaultValue={content} autoFocus />
        <div className="actions">
          <button className="primary">Save</button>
          <button type="button" onClick={() => setEditing(false)}>
            Discard
          </button>
        </div>
      </Form>
    );
  const completed = state === 'completed';
  const toggle = async (): Promise<void> => {
    await client.projects[completed ? 'reopen' : 'complete'](id, { stage });
    setParams({ stage: completed ? stage : undefined });
  };
  return (
    <>
      <div className="pad">
        {error && <Callout tone="bad">{error}</Callout>}
        {conversation ? (
          <Writing conversation={conversation} />
        ) : (
          <Markdown>{content === '' ? '*Nothing yet.*' : (content ?? '')}</Markdown>
        )}
      </div>
      <Form
        label={`Write ${stage}`}
        className="composer"
        submit={(field) => client.projects.write(id, { stage, prompt: field('prompt') })}
      >
        {state !== 'writing' && !completed && (
          <>
            <input
              name="prompt"
              aria-label="Prompt"
              placeholder="What it should say, or how it should change"
              autoComplete="off"
            />
            <button className="primary">Have it written</button>
          </>
        )}
        <button type="button" disabled={content === undefined} onClick={() => (setParams({ stage }), setEditing(true))}>
          Edit
        </button>
        {conversation ? (
          <Action run={() => client.conversations.abort(conversation)}>Abort</Action>
        ) : (
          <Action run={toggle}>{completed ? 'Reopen' : 'Mark complete'}</Action>
        )}
      </Form>
    </>
  );
}
