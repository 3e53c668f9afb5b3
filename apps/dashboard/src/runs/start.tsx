import type { ReactNode } from 'react';
import { contextInput, ownPool, parseWithLiterals, readAll, type BlueprintSummary } from 'wakeline/browser';
import { PoolField } from '../conversations/pool.js';
import { DraftForm } from '../drafts/form.js';
import { useDraft } from '../drafts/use-draft.js';
import { useLoad } from '../live/load.js';
import { go } from '../live/route.js';
import { client, useMay } from '../live/session.js';
import { Field, type Fields } from '../ui/actions.js';
import { newId } from '../ui/format.js';
import { parseJson } from '../ui/json.js';
import { Empty, Head, Show } from '../ui/parts.js';
import { contextOf, repeatOf, type StartInput } from './again.js';
import { named, useRun, type RunRecord } from './record.js';

const BUDGETS = { tokens: 'Most tokens', steps: 'Most steps', timeMs: 'Most time, in ms' } as const;

/** Starts a run of a published blueprint, or one like the run `like`. */
export function StartPage({ like }: { like: string | undefined }): ReactNode {
  const mayStart = useMay('run.start');
  return (
    <>
      <Head title={like ? `Run ${like} again` : 'Start a run'} parent={['Runs', 'runs']} />
      {!mayStart ? <Empty>Your role can't start runs.</Empty> : like ? <Repeat id={like} /> : <Fresh />}
    </>
  );
}

function Fresh(): ReactNode {
  const loaded = useLoad({ kind: 'blueprint' }, [], (fresh) =>
    readAll<BlueprintSummary>(client, 'blueprint', 'list', fresh),
  );
  return (
    <Show of={loaded}>
      {({ items }) =>
        items.length === 0 ? (
          <div className="card">
            <Empty command="wakeline blueprint publish FILE.yaml">No blueprint is published yet:</Empty>
          </div>
        ) : (
          <StartForm blueprints={items.map(({ id }) => id)} />
        )
      }
    </Show>
  );
}

function Repeat({ id }: { id: string }): ReactNode {
  return (
    <Show of={useRun(id)}>
      {(record) =>
        record.current ? (
          <StartForm blueprints={[record.run.blueprint.id]} like={record} />
        ) : (
          !record.run.outcome && <Empty>It has not ended yet.</Empty>
        )
      }
    </Show>
  );
}

function inputOf(field: Fields): StartInput {
  const text = (name: string): string | undefined => field(name) || undefined;
  const amount = (name: string): number | undefined => (field(name) ? Number(field(name)) : undefined);
  const context = parseJson('The context', field('context') || '{}', parseWithLiterals);
  if (context?.constructor !== Object) throw new Error('The context must be a JSON object, such as {"city": "Oslo"}');
  return {
    blueprint: field('blueprint'),
    version: amount('version'),
    goal: text('goal'),
    agent: text('agent'),
    pool: text('pool'),
    rcId: text('rcId'),
    step: text('step'),
    budget: { tokens: amount('tokens'), steps: amount('steps'), timeMs: amount('timeMs') },
    ...contextInput(context),
  };
}

function StartForm({ blueprints, like }: { blueprints: string[]; like?: RunRecord }): ReactNode {
  const given: StartInput = like ? repeatOf(like) : {};
  const hadOwnWorker = like && given.pool === ownPool(like.run.id);
  const draft = useDraft(like ? `run/${like.run.id}/again` : 'run/new', {
    id: '',
    blueprint: blueprints.length === 1 ? blueprints.join() : '',
    version: String(given.version ?? ''),
    goal: given.goal ?? '',
    agent: given.agent ?? '',
    pool: hadOwnWorker ? 'default' : (given.pool ?? 'default'),
    rcId: given.rcId ?? '',
    step: '',
    context: like ? contextOf(like) : '',
    tokens: String(given.budget?.tokens ?? ''),
    steps: String(given.budget?.steps ?? ''),
    timeMs: String(given.budget?.timeMs ?? ''),
    persistent: given.persistent ? 'on' : '',
  });
  const submit = async (field: Fields): Promise<void> => {
    const id = field('id') || newId(field('blueprint'));
    await client.runs.start(id, { ...inputOf(field), from: given.from, persistent: draft.values.persistent === 'on' });
    go(`runs/${id}`);
  };
  const plan = (like && given.from && named(like, 'planned').at(-1)?.decisions) || [];
  const fromBlueprint = "The blueprint's";
  return (
    <DraftForm need="run.start" label="Start a run" className="card form" {...{ draft, submit }}>
      <div className="fields">
        <Field label="Blueprint">
          <select required {...draft.text('blueprint')}>
            <option value="">Choose…</option>
            {blueprints.map((id) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        </Field>
        <Field label="Version" type="number" min={1} placeholder="The current one" {...draft.text('version')} />
        <Field label="Run id" placeholder="A new one" {...draft.text('id')} />
        {plan.length > 0 && (
          <Field label="First step to run again">
            <select {...draft.text('step')}>
              <option value="">The one that it stopped at</option>
              {plan.map(({ step }) => (
                <option key={step}>{step}</option>
              ))}
            </select>
          </Field>
        )}
      </div>
      <Field label="Goal">
        <textarea rows={2} placeholder={fromBlueprint} {...draft.text('goal')} />
      </Field>
      <Field label={given.from ? 'Context, as JSON. A value that is left out stays as it was' : 'Context, as JSON'}>
        <textarea rows={3} placeholder='{"city": "Oslo"}' {...draft.text('context')} />
      </Field>
      <PoolField {...draft.text('pool')} />
      <div className="fields">
        <Field label="Agent" placeholder={fromBlueprint} {...draft.text('agent')} />
        <Field label="Release" placeholder="The run's id" {...draft.text('rcId')} />
        {(Object.keys(BUDGETS) as (keyof typeof BUDGETS)[]).map((name) => (
          <Field
            key={name}
            label={BUDGETS[name]}
            type="number"
            min={1}
            placeholder={fromBlueprint}
            {...draft.text(name)}
          />
        ))}
      </div>
      <Field label="Keep its working memory for the agent's next run" {...draft.check('persistent')} />
      <button className="primary">Start</button>
    </DraftForm>
  );
}
