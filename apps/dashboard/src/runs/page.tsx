import type { ReactNode } from 'react';
import { PHASES, type RunSummary } from 'wakeline/browser';
import { History } from '../audit/story.js';
import { href, useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Button, download, May } from '../ui/actions.js';
import { Badge, Icon, toneOf, type Tone } from '../ui/badge.js';
import { byWhom } from '../ui/caller.js';
import { clock, duration } from '../ui/format.js';
import { Callout, Card, Code, Facts, Head, Show } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';
import { Answers, Cancel } from './actions.js';
import { canRunAgain, contextOf, RunAgain } from './again.js';
import { Memories, Plan, Reflection, Usage } from './findings.js';
import { named, useRun, type RunRecord } from './record.js';
import { Waterfall } from './waterfall.js';
import { WhyQueued } from './why-queued.js';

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
  return (
    <>
      <Head title={id} parent={['Runs', 'runs']} beside={data && <RunBadge run={data.run} />}>
        {data && <RunAgain record={data} />}
        {data?.run.outcome && (
          <May need="run.start">
            <a className="button" href={href('runs', { view: 'new', like: id })}>
              Run again with changes
            </a>
          </May>
        )}
        {data?.run.outcome === null && <Cancel id={id} />}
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
          <strong>{question.step}</strong> waits for a person: <ErrorText>{question.message}</ErrorText>
          <div className="actions">
            <Answers run={run} withNote />
          </div>
        </Callout>
      )}
      {error && (
        <Callout tone="bad">
          <strong>
            While {error.phase}
            {error.step && `, at ${error.step}`}:
          </strong>{' '}
          <ErrorText>{error.message}</ErrorText>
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
          <About record={record} />
          <History kind="run" id={id} />
        </div>
      </div>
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

function About({ record }: { record: RunRecord }): ReactNode {
  const { run } = record;
  const context = contextOf(record);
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
          Context: context !== '{}' && <Code>{context}</Code>,
          Pool: pool,
          Worker: worker,
          Repeats: from && <a href={href(`runs/${from.run}`)}>{from.run}</a>,
          'To run again': run.outcome && !canRunAgain(record) && (
            <code>wakeline run FILE{run.outcome !== 'succeeded' && ` --from ${id}`}</code>
          ),
          Release: rcId !== id && rcId,
          Started: clock(startedAt) + byWhom({ authid: startedBy }),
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
