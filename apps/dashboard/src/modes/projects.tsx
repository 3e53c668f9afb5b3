import type { ReactNode } from 'react';
import type { ProjectSummary } from 'wakeline/browser';
import { History } from '../audit/story.js';
import { PoolField } from '../conversations/pool.js';
import { Remove } from '../conversations/remove.js';
import { Split } from '../conversations/split.js';
import { DraftForm } from '../drafts/form.js';
import { useDraft } from '../drafts/use-draft.js';
import { useList } from '../live/list.js';
import { useLoad } from '../live/load.js';
import { go, here, useRoute } from '../live/route.js';
import { client } from '../live/session.js';
import { Field, type Fields } from '../ui/actions.js';
import { Icon, toneOf } from '../ui/badge.js';
import { newId } from '../ui/format.js';
import { Card, Empty, Show } from '../ui/parts.js';
import { Stage, UnsavedMark } from './stage.js';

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
  const draft = useDraft('new-project', { title: '', stages: 'Idea\nRequirements\nDesign\nPlan', pool: 'default' });
  const begin = async (field: Fields): Promise<void> => {
    const stages = field('stages').split(/\s*\n\s*/);
    const input = { title: field('title'), stages, pool: field('pool') };
    go(`projects/${(await client.projects.create(newId(input.title), input)).entity.id}`);
  };
  return (
    <DraftForm need="project.create" label="Begin a project" className="card form" draft={draft} submit={begin}>
      <h2>Begin a project</h2>
      <Field label="Title" required {...draft.text('title')} />
      <Field label="Stages, one on a line">
        <textarea rows={4} required {...draft.text('stages')} />
      </Field>
      <PoolField {...draft.text('pool')} />
      <button className="primary">Begin</button>
    </DraftForm>
  );
}

function Project({ id }: { id: string }): ReactNode {
  const { at, stage: named } = useRoute().params;
  const loaded = useLoad({ kind: 'project', id }, [], (fresh) => client.projects.get(id, { ...fresh, at }));
  return (
    <Show of={loaded}>
      {({ title, stages, next, pool }) => {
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
                    <small>
                      {state}
                      <UnsavedMark id={id} stage={stage} />
                    </small>
                  </a>
                ))}
              </nav>
              {open && <Stage key={open.stage} id={id} pool={pool} {...open} />}
            </Card>
            <History kind="project" id={id} />
          </>
        );
      }}
    </Show>
  );
}
