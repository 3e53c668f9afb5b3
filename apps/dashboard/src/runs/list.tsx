import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { useList } from '../live/list.js';
import { href, useNowMs, useRoute } from '../live/route.js';
import { May } from '../ui/actions.js';
import { duration } from '../ui/format.js';
import { Ago, Choice, Empty, Filter, Head, More, Show, Table } from '../ui/parts.js';
import { gistOf, Prose } from '../ui/text.js';
import { RunBadge, RunPage } from './page.js';
import { StartPage } from './start.js';

const OUTCOMES = ['succeeded', 'failed', 'cancelled'];

export function RunsPage(): ReactNode {
  const { id, params } = useRoute();
  if (id) return <RunPage key={id} id={id} />;
  return params.view === 'new' ? <StartPage key={params.like} like={params.like} /> : <Runs />;
}

function Runs(): ReactNode {
  const { state, agent, blueprint, pool, rcId, at } = useRoute().params;
  // What a run is now says nothing of what it was.
  const present = at || !state ? {} : OUTCOMES.includes(state) ? { outcome: state } : { state };
  const runs = useList<RunSummary>('run', { agent, blueprint, pool, rcId, ...present });
  const nowMs = useNowMs();
  const matches = (run: RunSummary): boolean => !state || state === (run.outcome ?? run.state);
  return (
    <>
      <Head title="Runs">
        <May need="run.start">
          <a className="button" href={href('runs', { view: 'new' })}>
            Start a run
          </a>
        </May>
      </Head>
      <div className="filters">
        <Choice name="state" label="State" options={['queued', 'running', 'waiting', ...OUTCOMES]} />
        <Filter name="agent" label="Agent id" />
        <Filter name="blueprint" label="Blueprint id" />
        <Filter name="pool" label="Pool" />
        <Filter name="rcId" label="Release" />
      </div>
      <div className="card">
        <Show of={runs}>
          {({ items, more }) =>
            items.length === 0 && !(state ?? agent ?? blueprint ?? pool ?? rcId) ? (
              <Empty command="wakeline run FILE.yaml">No run is here. A blueprint makes one:</Empty>
            ) : !items.some(matches) && !more ? (
              <Empty>No run matches. An id must be given whole.</Empty>
            ) : (
              <>
                <Table label="Runs" columns={['Run', 'State', 'Steps', 'Agent', 'Started', 'Took']}>
                  {items.filter(matches).map((run) => (
                    <Row key={run.id} run={run} nowMs={nowMs} />
                  ))}
                </Table>
                <More when={more} />
              </>
            )
          }
        </Show>
      </div>
    </>
  );
}

function Row({ run, nowMs }: { run: RunSummary; nowMs: number }): ReactNode {
  const { id, goal, error, question, stepsDone, stepCount, agent, startedAt, endedAt } = run;
  return (
    <tr>
      <td className="wide">
        <a href={href(`runs/${id}`)}>{id}</a>
        <div className="detail">
          <Prose>{gistOf(error?.message ?? question?.message ?? goal)}</Prose>
        </div>
      </td>
      <td>
        <RunBadge run={run} />
      </td>
      <td className="figure">{stepCount === null ? run.phase : `${stepsDone} of ${stepCount}`}</td>
      <td>{agent}</td>
      <td className="figure">
        <Ago time={startedAt} />
      </td>
      <td className="figure">{duration((endedAt ? Date.parse(endedAt) : nowMs) - Date.parse(startedAt))}</td>
    </tr>
  );
}
