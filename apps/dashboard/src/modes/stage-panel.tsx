import { useState, type ReactNode } from 'react';
import { readAll, type HistoryItem, type ProjectSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import type { Freshness } from '../api/freshness.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { Markdown } from '../conversations/markdown.js';
import { WritingTaskProgress } from '../conversations/streaming-reply.js';
import { DiscardButton } from '../drafts/discard-button.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft, useHasFormDraft } from '../drafts/use-form-draft.js';
import { useIsPast, usePastTime } from '../routing/moment.js';
import { setParams } from '../routing/navigation.js';
import { CommandButton } from '../ui/buttons.js';
import { ErrorCallout } from '../ui/callout.js';
import type { FieldReader } from '../ui/command-form.js';
import { WhenLoaded } from '../ui/when-loaded.js';

/** A stage without its text. Its field `stage` is its name, and it has a `conversation` while a model is writing it. */
export type StageSummary = ProjectSummary['stages'][number];

interface StagePanelProps {
  projectId: string;
  pool: string;
  summary: StageSummary;
}

interface SavedText {
  content: string;
  /** A revision of the project at or before the one that had this content. The past can't be edited, and has none. */
  revision?: number;
}

/** One stage of a project: its text, with controls to edit it, to have a model write it, and to mark it complete. */
export function StagePanel(props: StagePanelProps): ReactNode {
  const { projectId } = props;
  const { stage } = props.summary;
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'project', id: projectId }, [stage], (freshness) =>
    at ? readPastText(projectId, stage, at) : readCurrentText(projectId, stage, freshness),
  );
  return <WhenLoaded query={query}>{(saved) => <LoadedStage {...props} saved={saved} />}</WhenLoaded>;
}

/** The words after a stage's state, in the list of stages, that say that the stage has an unsaved edit. */
export function UnsavedEditMark({ projectId, stage }: { projectId: string; stage: string }): ReactNode {
  const hasEdit = useHasFormDraft(contentDraftPathOf(projectId, stage));
  return hasEdit && ', with an unsaved edit';
}

function contentDraftPathOf(projectId: string, stage: string): string {
  return `project/${projectId}/content/${stage}`;
}

async function readCurrentText(projectId: string, stage: string, freshness: Freshness): Promise<SavedText> {
  // The revision is read first. If the text changes between the two reads, a save is refused, and overwrites nothing.
  const { revision } = await client.projects.get(projectId, freshness);
  const { content } = await client.projects.stage(projectId, { ...freshness, stage });
  return { content, revision };
}

/** The query for a stage's text can't read the past, so the text comes from the last event that had set it by then. */
async function readPastText(projectId: string, stage: string, at: string): Promise<SavedText> {
  const { items } = await readAll<HistoryItem>(client, 'project', 'events', { id: projectId, at });
  let content = '';
  for (const { event } of items) {
    if (event.data.stage === stage && typeof event.data.content === 'string') content = event.data.content;
  }
  return { content };
}

function LoadedStage({ projectId, pool, summary, saved }: StagePanelProps & { saved: SavedText }): ReactNode {
  const { stage, conversation, error } = summary;
  const isPast = useIsPast();
  const draft = useFormDraft(contentDraftPathOf(projectId, stage), { content: saved.content });
  const [isEditing, setEditing] = useState(draft.editedFields.length > 0);

  const startEditing = (): Promise<void> => {
    // Without the stage in the address, the page would switch to the next stage if someone else completed this one.
    setParams({ stage });
    setEditing(true);
    return Promise.resolve();
  };
  const save = async (): Promise<void> => {
    await client.projects.save(projectId, { stage, content: draft.values.content, ifRevision: saved.revision });
    setEditing(false);
  };

  if (isEditing && !isPast) {
    return (
      <DraftForm requires="project.save" label={`Edit ${stage}`} draft={draft} onSubmit={save}>
        <textarea aria-label="Content" rows={14} autoFocus {...draft.inputProps('content')} />
        <div className="actions">
          <button className="primary">Save</button>
          <DiscardButton draft={draft} onDiscarded={() => setEditing(false)} />
        </div>
      </DraftForm>
    );
  }
  return (
    <>
      <div className="padded">
        {error && <ErrorCallout>{error}</ErrorCallout>}
        {conversation ? (
          <WritingTaskProgress conversationId={conversation} pool={pool} />
        ) : (
          <Markdown>{saved.content || '*Nothing yet.*'}</Markdown>
        )}
      </div>
      <StageControls projectId={projectId} summary={summary} hasText={saved.content !== ''} onEdit={startEditing} />
    </>
  );
}

interface StageControlsProps extends Omit<StagePanelProps, 'pool'> {
  hasText: boolean;
  onEdit: () => Promise<void>;
}

function StageControls({
  projectId,
  summary: { stage, state, conversation },
  hasText,
  onEdit,
}: StageControlsProps): ReactNode {
  const draft = useFormDraft(`project/${projectId}/prompt/${stage}`, { prompt: '' });
  const isComplete = state === 'completed';

  const requestWriting = (readField: FieldReader): Promise<unknown> =>
    client.projects.write(projectId, { stage, prompt: readField('prompt') });
  const reopen = async (): Promise<void> => {
    await client.projects.reopen(projectId, { stage });
    setParams({ stage });
  };
  const complete = async (): Promise<void> => {
    await client.projects.complete(projectId, { stage });
    // With no stage in the address, the page opens the next stage.
    setParams({ stage: undefined });
  };

  return (
    <DraftForm
      requires="project.write"
      label={`Write ${stage}`}
      className="composer"
      draft={draft}
      onSubmit={requestWriting}
    >
      {state !== 'writing' && !isComplete && (
        <>
          <input
            aria-label="Prompt"
            placeholder={hasText ? 'How it should change' : 'What it should say'}
            // A stage that has text is rewritten only when the person says how.
            required={hasText}
            autoComplete="off"
            {...draft.inputProps('prompt')}
          />
          <button className="primary">{hasText ? 'Have it rewritten' : 'Have it written'}</button>
        </>
      )}
      <CommandButton requires="project.save" onPress={onEdit}>
        Edit
      </CommandButton>
      {conversation ? (
        <CommandButton requires="conversation.abort" onPress={() => client.conversations.abort(conversation)}>
          Abort
        </CommandButton>
      ) : (
        <CommandButton requires="project.complete" onPress={isComplete ? reopen : complete}>
          {isComplete ? 'Reopen' : 'Mark complete'}
        </CommandButton>
      )}
    </DraftForm>
  );
}
