import type { ReactNode } from 'react';
import { ownPool, PHASES, type RunSummary } from 'wakeline/browser';
import { History } from '../audit/story.js';
import { href, useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Action, Button, download } from '../ui/actions.js';
import { Badge, Icon, toneOf, type Tone } from '../ui/badge.js';
import { clock, duration } from '../ui/format.js';
import { Callout, Card, Facts, Head, Show } from '../ui/parts.js';
import { Answers, canRunAgain, runAgain } from './actions.js';
import { Memories, Plan, Reflection, Usage } from './findings.js';
import { named, useRun, type RunRecord } from './record.js';
import { Waterfall } from './waterfall.js';

const FILES = [
  'agent_run_log.yaml',
  'execution_trace.yaml',
  'reflection_summary.yaml',
  'long_term_memory.json',
] as const;

export function RunBadge({ run: { outcome, state } }: { run: RunSummary }): ReactNode {
  return <Badge state={outcome ?? state} tone={state === 'waiting' ? 'ask' : undefined} />;
}

export function RunPage({ id }: { id: string }): ReactNode {
  const loaded = useRun(id);
  const { data } = loaded;
  const context = (data && named(data, 'initialized')[0]?.context) ?? '{}';
  return (
    <>
      <Head title={id} parent={['Runs', 'runs']} beside={data && <RunBadge run={data.run} />}>
        {data && canRunAgain(data.run) && <Action run={() => runAgain(data.run, context)}>Run again</Action>}
        {data?.run.outcome === null && (
          <Action confirm={`Cancel ${id}?`} run={() => client.runs.cancel(id)}>
            Cancel
          </Action>
        )}
      </Head>
      <Show of={loaded}>{(record) => <Body record={record} />}</Show>
    </>
  );
}

function Body({ record }: { record: RunRecord }): ReactNode {
  const { run } = record;
  const { id, goal, question, error, state } = run;
  return (
    <>
      <p className="lead">{goal}</p>
      {question && (
        <Callout tone="ask">
          <p>
            <strong>{question.step}</strong> waits for a person: {question.message}
          </p>
          <div className="actions">
            <Answers run={run} />
          </div>
        </Callout>
      )}
      {error && (
        <Callout tone="bad">
          <strong>
            While {error.phase}
            {error.step && `, at ${error.step}`}:
          </strong>{' '}
          {error.message}
        </Callout>
      )}
      {state === 'queued' && (
        <Callout tone="busy">
          <WhyQueued run={run} />
        </Callout>
      )}
      <Phases record={record} />
      <Card title="Steps">
        <Waterfall record={record} />
      </Card>
      <div className="columns">
        <div>
          <Reflection record={record} />
          <Plan record={record} />
          <Memories record={record} />
          <Usage record={record} />
        </div>
        <div>
          <About run={run} />
          <History kind="run" id={id} />
        </div>
      </div>
    </>
  );
}

/** No shared worker takes a run that `wakeline run FILE` started, so only that command can make it go on. */
export function WhyQueued({ run: { id, agent, pool, requeued } }: { run: RunSummary }): ReactNode {
  if (requeued === 'agent_held') return `Its agent, ${agent}, is paused or stopped.`;
  if (pool !== ownPool(id)) return `No worker of the pool ${pool} has taken it yet.`;
  return (
    <>
      It is unfinished, and no process is running it. Go on with <code>wakeline run FILE --id {id}</code>, or cancel it.
    </>
  );
}

function Phases({ record }: { record: RunRecord }): ReactNode {
  const { phase: current, outcome, error } = record.run;
  const times = PHASES.map((phase) => named(record, phase)[0]?.atMs);
  return (
    <ol className="phases" aria-label="Phases">
      {PHASES.map((phase, at) => {
        const [fromMs, toMs] = [times[at], times.slice(at + 1).find(Boolean)];
        const tone: Tone =
          error?.phase === phase ? 'bad' : phase === current ? toneOf(outcome ?? 'running') : fromMs ? 'good' : 'none';
        const note =
          fromMs && toMs ? duration(toMs - fromMs) : fromMs ? (outcome ?? 'now') : outcome ? 'skipped' : 'to come';
        return (
          <li key={phase} className={tone} aria-current={phase === current && 'step'}>
            <span>
              <Icon tone={tone} /> {phase}
            </span>
            <small>{note}</small>
          </li>
        );
      })}
    </ol>
  );
}

function About({ run }: { run: RunSummary }): ReactNode {
  const { id, agent, blueprint, pool, worker, from, rcId, startedAt, startedBy } = run;
  const at = useAt();
  return (
    <Card title="About">
      <Facts
        of={{
          Agent: <a href={href(`agents/${agent}`)}>{agent}</a>,
          Blueprint: (
            <a href={href('runs', { blueprint: blueprint.id })}>{`${blueprint.id}, version ${blueprint.version}`}</a>
          ),
          Pool: pool,
          Worker: worker,
          Repeats: from && <a href={href(`runs/${from.run}`)}>{from.run}</a>,
          'To run again': run.outcome && !canRunAgain(run) && (
            <code>wakeline run FILE{run.outcome !== 'succeeded' && ` --from ${id}`}</code>
          ),
          Release: rcId !== id && rcId,
          Started: `${clock(startedAt)}, by ${startedBy}`,
          Files: !at && (
            <div className="actions">
              {FILES.map((name) => (
                <Button key={name} run={async () => download(name, [(await client.runFiles(id))[name]])}>
                  {name}
                </Button>
              ))}
            </div>
          ),
        }}
      />
    </Card>
  );
}
