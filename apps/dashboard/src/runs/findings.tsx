import type { ReactNode } from 'react';
import type { MemorySummary } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { client } from '../live/session.js';
import { Badge, Icon, type Tone } from '../ui/badge.js';
import { duration, number } from '../ui/format.js';
import { Card, Facts, Show, Table } from '../ui/parts.js';
import { named, type RunRecord } from './record.js';

const MEMORIES = 10;

type Props = { record: RunRecord };

export function Plan({ record }: Props): ReactNode {
  const plan = named(record, 'planned').at(-1);
  return (
    plan && (
      <Card title="Plan" tools={<span className="muted">from the {plan.by}</span>}>
        <Table label="Decisions" columns={['Step', 'Skill', 'Reason']}>
          {plan.decisions.slice(0, 100).map(({ step, skill, reason }) => (
            <tr key={step}>
              <td>{step}</td>
              <td>{skill}</td>
              <td className="wide muted">{reason}</td>
            </tr>
          ))}
        </Table>
      </Card>
    )
  );
}

export function Reflection({ record }: Props): ReactNode {
  const [found] = named(record, 'reflected');
  if (!found) return null;
  const { by, goalMet, summary, worked, failed, lessons } = found;
  const notes = Object.entries({ good: worked, bad: failed, none: lessons }) as [Tone, string[]][];
  return (
    <Card
      title="Reflection"
      tools={<Badge state={goalMet ? 'goal met' : 'goal not met'} tone={goalMet ? 'good' : 'bad'} />}
    >
      <ul className="rows">
        <li>
          {summary} <span className="muted">Judged by {by === 'model' ? 'a model' : by}.</span>
        </li>
        {notes.flatMap(([tone, texts]) =>
          texts.map((text, at) => (
            <li key={tone + at}>
              <Icon tone={tone} /> {text}
            </li>
          )),
        )}
      </ul>
    </Card>
  );
}

export function Memories({ record }: Props): ReactNode {
  const [recalled = [], kept = []] = (['loaded', 'persisted'] as const).map((name) => named(record, name)[0]?.memories);
  const ids = [...kept.slice(0, MEMORIES), ...recalled.slice(0, MEMORIES)];
  const memories = useLoad({}, [ids], () =>
    Promise.all(ids.map((id) => client.memories.get(id).catch((): Partial<MemorySummary> => ({ id })))),
  );
  return (
    <Card title="Memory" tools={<span className="muted">{`${recalled.length} recalled, ${kept.length} kept`}</span>}>
      <Show of={memories}>
        {(all) => (
          <ul className="rows">
            {all.map(({ id = '', text }) => (
              <li key={id}>
                <span className="tag">{kept.includes(id) ? 'kept' : 'recalled'}</span>
                <span className="text">{text ?? 'It is forgotten, or out of reach.'}</span>
              </li>
            ))}
          </ul>
        )}
      </Show>
    </Card>
  );
}

export function Usage({ record }: Props): ReactNode {
  const [{ usage, budget }, calls] = [record.run, named(record, 'called')];
  const used = (name: keyof typeof usage, show: (amount: number) => string): string =>
    show(usage[name]) + (budget[name] ? ` of ${show(budget[name])}` : '');
  return (
    <Card title="Usage">
      <Facts of={{ Tokens: used('tokens', number), Steps: used('steps', number), Time: used('timeMs', duration) }} />
      {calls.length > 0 && (
        <Table label="Model calls" columns={['Call', 'Model', 'In', 'Out', 'Took']}>
          {calls.slice(-100).map(({ purpose, step, model, error, inputTokens, outputTokens, durationMs }, at) => (
            <tr key={at}>
              <td className="wide">
                {step ?? purpose} {error && <small className="bad">{error.message}</small>}
              </td>
              <td>{model}</td>
              <td className="figure">{number(inputTokens)}</td>
              <td className="figure">{number(outputTokens)}</td>
              <td className="figure">{duration(durationMs)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}
