// The cards on a run's page that show its plan, its reflection, its memories and its usage.

import type { ReactNode } from 'react';
import { client } from '../api/client.js';
import { ignoreNotFound } from '../api/errors.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime } from '../routing/moment.js';
import { RunCost } from '../spend/run-cost.js';
import { Badge } from '../ui/badge.js';
import { Card } from '../ui/card.js';
import { formatDuration, formatNumber } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { PropertyList } from '../ui/property-list.js';
import { Table } from '../ui/table.js';
import { CollapsibleText } from '../ui/text.js';
import { ToneIcon, type Tone } from '../ui/tone.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { LabelledTexts } from './labelled-texts.js';
import { eventsNamed, type LoadedRun, type TimedRunData } from './use-run.js';

const INITIAL_MEMORY_COUNT = 10;

interface RunCardProps {
  record: LoadedRun;
}

/** The run's latest plan: the skill that was chosen for each step, and why. */
export function PlanCard({ record }: RunCardProps): ReactNode {
  const plan = eventsNamed(record, 'planned').at(-1);
  if (!plan) return null;
  return (
    <Card title="Plan" actions={<span className="muted">from the {plan.by}</span>}>
      <Paged items={plan.decisions}>
        {(decisions) => (
          <Table label="Decisions" columns={['Step', 'Skill', 'Reason']}>
            {decisions.map(({ step, skill, reason }) => (
              <tr key={step}>
                <td>{step}</td>
                <td>{skill}</td>
                <td className="wide muted">{reason}</td>
              </tr>
            ))}
          </Table>
        )}
      </Paged>
    </Card>
  );
}

/** The run's judgement of itself: whether it met its goal, what worked, what failed, and what it learned. */
export function ReflectionCard({ record }: RunCardProps): ReactNode {
  const [reflection] = eventsNamed(record, 'reflected');
  if (!reflection) return null;

  const { by, goalMet, summary, worked, failed, lessons } = reflection;
  const verdict = goalMet ? <Badge state="goal met" tone="good" /> : <Badge state="goal not met" tone="bad" />;
  return (
    <Card title="Reflection" actions={verdict}>
      <ul className="rows">
        <li>
          <CollapsibleText>{summary}</CollapsibleText>{' '}
          <span className="muted">Judged by {by === 'model' ? 'a model' : by}.</span>
        </li>
        <ReflectionNotes tone="good" notes={worked} />
        <ReflectionNotes tone="bad" notes={failed} />
        <ReflectionNotes tone="neutral" notes={lessons} />
      </ul>
    </Card>
  );
}

function ReflectionNotes({ tone, notes }: { tone: Tone; notes: string[] }): ReactNode {
  return notes.map((note, index) => (
    <li key={index}>
      <ToneIcon tone={tone} /> <CollapsibleText>{note}</CollapsibleText>
    </li>
  ));
}

/** The memories that the run kept for later runs, and those that it recalled from earlier runs. */
export function MemoriesCard({ record }: RunCardProps): ReactNode {
  const recalledIds = eventsNamed(record, 'loaded')[0]?.memories ?? [];
  const keptIds = eventsNamed(record, 'persisted')[0]?.memories ?? [];
  const memories = [
    ...keptIds.map((id) => ({ id, tag: 'kept' })),
    ...recalledIds.map((id) => ({ id, tag: 'recalled' })),
  ];

  const counts = `${recalledIds.length} recalled, ${keptIds.length} kept`;
  return (
    <Card title="Memory" actions={<span className="muted">{counts}</span>}>
      <Paged items={memories} initialCount={INITIAL_MEMORY_COUNT}>
        {(shownMemories) => (
          <ul className="rows">
            {shownMemories.map(({ id, tag }) => (
              <li key={tag + id}>
                <span className="tag">{tag}</span>
                <MemoryText id={id} />
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </Card>
  );
}

/** A run's events have only a memory's id. The memory is an entity of its own, and may have been erased since. */
function MemoryText({ id }: { id: string }): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'memory', id }, [], async (freshness) => {
    const memory = await client.memories.get(id, { ...freshness, at }).catch(ignoreNotFound);
    return memory ? memory.text : 'It is forgotten.';
  });
  return <WhenLoaded query={query}>{(text) => <span className="text">{text}</span>}</WhenLoaded>;
}

/** The tokens, steps and time that the run has used of its budget, its cost, and each of its model calls. */
export function UsageCard({ record }: RunCardProps): ReactNode {
  const { id, usage, budget } = record.run;
  const modelCalls = eventsNamed(record, 'called');
  const describeUsage = (measure: keyof typeof usage, format: (amount: number) => string): string => {
    const limit = budget[measure];
    return limit ? `${format(usage[measure])} of ${format(limit)}` : format(usage[measure]);
  };
  const properties = {
    Tokens: describeUsage('tokens', formatNumber),
    Cost: <RunCost runId={id} />,
    Steps: describeUsage('steps', formatNumber),
    Time: describeUsage('timeMs', formatDuration),
  };

  return (
    <Card title="Usage">
      <PropertyList properties={properties} />
      {modelCalls.length > 0 && (
        <Paged items={modelCalls}>
          {(shownCalls) => (
            <ul className="rows" aria-label="Model calls">
              {shownCalls.map((call, index) => (
                <ModelCallRow key={index} runId={id} call={call} />
              ))}
            </ul>
          )}
        </Paged>
      )}
    </Card>
  );
}

function ModelCallRow({ runId, call }: { runId: string; call: TimedRunData<'called'> }): ReactNode {
  const { purpose, step, model, error, inputTokens, outputTokens, durationMs, system, prompt, response } = call;
  return (
    <li>
      <details>
        <summary>
          <strong>{step ?? purpose}</strong>{' '}
          <span className="muted">
            {model}, {formatNumber(inputTokens)} tokens in, {formatNumber(outputTokens)} out,{' '}
            {formatDuration(durationMs)}
          </span>
        </summary>
        <LabelledTexts runId={runId} texts={{ System: system, Prompt: prompt, Response: response }} />
      </details>
      {error && (
        <div className="detail">
          <ToneIcon tone="bad" /> <CollapsibleText>{error.message}</CollapsibleText>
        </div>
      )}
    </li>
  );
}
