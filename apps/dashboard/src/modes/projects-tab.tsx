import type { ReactNode } from 'react';
import type { ProjectSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { createId } from '../api/create-id.js';
import { useEntityList } from '../api/use-entity-list.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { HistoryCard } from '../audit/entity-cards.js';
import { DeleteButton } from '../ui/delete-button.js';
import { ListDetailLayout } from '../conversations/list-detail-layout.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { PoolField } from '../pools/pool-field.js';
import { usePastTime } from '../routing/moment.js';
import { hrefWithParams, navigateTo } from '../routing/navigation.js';
import { useRoute } from '../routing/route.js';
import { Card } from '../ui/card.js';
import type { FieldReader } from '../ui/command-form.js';
import { EmptyState } from '../ui/empty-state.js';
import { Field } from '../ui/field.js';
import { ToneIcon, toneOf } from '../ui/tone.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { StagePanel, UnsavedEditMark, type StageSummary } from './stage-panel.js';

const DEFAULT_STAGES = 'Idea\nRequirements\nDesign\nPlan';
const LINE_BREAK_WITH_SPACES = /\s*\n\s*/;

/** The tab for projects. A project is a series of stages, each with a text that a person or a model writes. */
export function ProjectsTab(): ReactNode {
  const { id } = useRoute();
  const list = useEntityList<ProjectSummary>('project');
  return (
    <ListDetailLayout
      list={list}
      titleOf={({ title }) => title}
      captionOf={describeProgress}
      emptyState={
        <EmptyState cliCommand="wakeline project create shop --stage idea --stage plan">
          There are no projects yet.
        </EmptyState>
      }
    >
      {id ? <ProjectDetail id={id} /> : <NewProjectForm />}
    </ListDetailLayout>
  );
}

function describeProgress({ stages }: ProjectSummary): string {
  const completedStages = stages.filter(({ state }) => state === 'completed');
  return `${completedStages.length} of ${stages.length} stages`;
}

function NewProjectForm(): ReactNode {
  const draft = useFormDraft('new-project', { title: '', stages: DEFAULT_STAGES, pool: 'default' });
  return (
    <DraftForm
      requires="project.create"
      label="Begin a project"
      className="card form"
      draft={draft}
      onSubmit={createProject}
    >
      <h2>Begin a project</h2>
      <Field label="Title" required {...draft.inputProps('title')} />
      <Field label="Stages, one on a line">
        <textarea rows={4} required {...draft.inputProps('stages')} />
      </Field>
      <PoolField {...draft.inputProps('pool')} />
      <button className="primary">Begin</button>
    </DraftForm>
  );
}

async function createProject(readField: FieldReader): Promise<void> {
  const title = readField('title');
  const stages = readField('stages').split(LINE_BREAK_WITH_SPACES);
  const { entity } = await client.projects.create(createId(title), { title, stages, pool: readField('pool') });
  navigateTo(`projects/${entity.id}`);
}

function ProjectDetail({ id }: { id: string }): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'project', id }, [], (freshness) => client.projects.get(id, { ...freshness, at }));
  return (
    <WhenLoaded query={query}>
      {(project) => (
        <>
          <ProjectCard project={project} />
          <HistoryCard kind="project" id={id} />
        </>
      )}
    </WhenLoaded>
  );
}

/**
 * Links to all stages, and the open stage.
 * That is the stage in the address, or else the next to complete, or else the first.
 */
function ProjectCard({ project: { id, title, stages, next, pool } }: { project: ProjectSummary }): ReactNode {
  const { stage: stageInAddress } = useRoute().params;
  const findStage = (name: string | null | undefined): StageSummary | undefined =>
    stages.find(({ stage }) => stage === name);
  const openStage = findStage(stageInAddress) ?? findStage(next) ?? stages[0];

  return (
    <Card title={title} actions={<DeleteButton kind="project" />}>
      <nav className="phases padded" aria-label="Stages">
        {stages.map(({ stage, state }) => (
          <a
            key={stage}
            className={toneOf(state)}
            href={hrefWithParams({ stage })}
            aria-current={stage === openStage?.stage && 'step'}
          >
            <span>
              <ToneIcon tone={toneOf(state)} /> {stage}
            </span>
            <small>
              {state}
              <UnsavedEditMark projectId={id} stage={stage} />
            </small>
          </a>
        ))}
      </nav>
      {openStage && <StagePanel key={openStage.stage} projectId={id} pool={pool} summary={openStage} />}
    </Card>
  );
}
