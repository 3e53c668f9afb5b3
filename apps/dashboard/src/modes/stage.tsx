import { useState, type ReactNode } from 'react';
import { readAll, type HistoryItem, type ProjectSummary } from 'wakeline/browser';
import { Markdown } from '../conversations/markdown.js';
import { Writing } from '../conversations/stream.js';
import { DraftForm } from '../drafts/form.js';
import { useDraft, useHasDraft } from '../drafts/use-draft.js';
import { useLoad, type Fresh } from '../live/load.js';
import { setParams, useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Action, Button } from '../ui/actions.js';
import { Callout, Show } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';

type Props = ProjectSummary['stages'][number] & { id: string; pool: string };

interface Saved {
  content: string;
  /** The project's revision, at or before the one that had this content. */
  revision?: number;
}

async function readStage(id: string, stage: string, at: string | undefined, fresh: Fresh): Promise<Saved> {
  if (!at) {
    const { revision } = await client.projects.get(id, fresh);
    const { content } = await client.projects.stage(id, { ...fresh, stage });
    return { content, revision };
  }
  const { items } = await readAll<HistoryItem>(client, 'project', 'events', { id, at });
  const texts = items.flatMap(({ event: { data } }) =>
    data.stage === stage && typeof data.content === 'string' ? data.content : [],
  );
  return { content: texts.at(-1) ?? '' };
}

function contentPath(id: string, stage: string): string {
  return `project/${id}/content/${stage}`;
}

export function UnsavedMark({ id, stage }: Record<'id' | 'stage', string>): ReactNode {
  return useHasDraft(contentPath(id, stage)) && ', with an unsaved edit';
}

export function Stage(props: Props): ReactNode {
  const { id, stage } = props;
  const at = useAt();
  const loaded = useLoad({ kind: 'project', id }, [stage], (fresh) => readStage(id, stage, at, fresh));
  return <Show of={loaded}>{(saved) => <LoadedStage {...props} {...saved} />}</Show>;
}

function LoadedStage(props: Props & Saved): ReactNode {
  const { id, pool, stage, content, revision, conversation, error } = props;
  const at = useAt();
  const draft = useDraft(contentPath(id, stage), { content });
  const [isEditing, setEditing] = useState(draft.edited.length > 0);
  const edit = (): Promise<void> => {
    // Or else the page would move on when the stage is completed elsewhere.
    setParams({ stage });
    return Promise.resolve(setEditing(true));
  };
  const save = async (): Promise<void> => {
    await client.projects.save(id, { stage, content: draft.values.content, ifRevision: revision });
    setEditing(false);
  };
  const discard = (): Promise<void> => {
    draft.clear();
    return Promise.resolve(setEditing(false));
  };
  if (isEditing && !at)
    return (
      <DraftForm need="project.save" label={`Edit ${stage}`} draft={draft} submit={save}>
        <textarea aria-label="Content" rows={14} autoFocus {...draft.text('content')} />
        <div className="actions">
          <button className="primary">Save</button>
          <Button confirm={draft.edited.length > 0 ? 'Discard what you have typed?' : undefined} run={discard}>
            Discard
          </Button>
        </div>
      </DraftForm>
    );
  return (
    <>
      <div className="pad">
        {error && (
          <Callout tone="bad">
            <ErrorText>{error}</ErrorText>
          </Callout>
        )}
        {conversation ? (
          <Writing conversation={conversation} pool={pool} />
        ) : (
          <Markdown>{content || '*Nothing yet.*'}</Markdown>
        )}
      </div>
      <StageActions {...props} edit={edit} />
    </>
  );
}

function StageActions(props: Props & Saved & { edit: () => Promise<void> }): ReactNode {
  const { id, stage, state, content, conversation, edit } = props;
  const draft = useDraft(`project/${id}/prompt/${stage}`, { prompt: '' });
  const isComplete = state === 'completed';
  const toggle = async (): Promise<void> => {
    await client.projects[isComplete ? 'reopen' : 'complete'](id, { stage });
    setParams({ stage: isComplete ? stage : undefined });
  };
  return (
    <DraftForm
      need="project.write"
      label={`Write ${stage}`}
      className="composer"
      draft={draft}
      submit={(field) => client.projects.write(id, { stage, prompt: field('prompt') })}
    >
      {state !== 'writing' && !isComplete && (
        <>
          {/* A stage that has text is rewritten only when the person says how. */}
          <input
            aria-label="Prompt"
            placeholder={content ? 'How it should change' : 'What it should say'}
            required={content !== ''}
            autoComplete="off"
            {...draft.text('prompt')}
          />
          <button className="primary">{content ? 'Have it rewritten' : 'Have it written'}</button>
        </>
      )}
      <Action need="project.save" run={edit}>
        Edit
      </Action>
      {conversation ? (
        <Action need="conversation.abort" run={() => client.conversations.abort(conversation)}>
          Abort
        </Action>
      ) : (
        <Action need="project.complete" run={toggle}>
          {isComplete ? 'Reopen' : 'Mark complete'}
        </Action>
      )}
    </DraftForm>
  );
}
