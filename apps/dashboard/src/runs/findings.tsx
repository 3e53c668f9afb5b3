import type { ReactNode } from 'react';
import { unlessMissing, useLoad } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client } from '../live/session.js';
import { Badge, Icon, type Tone } from '../ui/badge.js';
import { duration, number } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { Card, Facts, Show, Table } from '../ui/parts.js';
import { ErrorText } from '../ui/text.js';
import { Contents } from './content.js';
import { named, type Happened, type RunRecord } from './record.js';

const MEMORIES = 10;

type Props = { record: RunRecord };

export function Plan({ record }: Props): ReactNode {
  const plan = named(record, 'planned').at(-1);
  return (
    plan && (
      <Card title="Plan" tools={<span className="muted">from the {plan.by}</span>}>
        <Paged items={plan.decisions}>
          {(shown) => (
            <Table label="Decisions" columns={['Step', 'Skill', 'Reason']}>
              {shown.map(({ step, skill, reason }) => (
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
          <ErrorText folded>{summary}</ErrorText>{' '}
          <span className="muted">Judged by {by === 'model' ? 'a model' : by}.</span>
        </li>
        {notes.flatMap(([tone, texts]) =>
          texts.map((text, at) => (
            <li key={tone + at}>
              <Icon tone={tone} /> <ErrorText folded>{text}</ErrorText>
            </li>
          )),
        )}
      </ul>
    </Card>
  );
}

export function Memories({ record }: Props): ReactNode {
  const [recalled = [], kept = []] = (['loaded', 'persisted'] as const).map((name) => named(record, name)[0]?.memories);
  const all = [...kept.map((id) => ({ id, how: 'kept' })), ...recalled.map((id) => ({ id, how: 'recalled' }))];
  return (
    <Card title="Memory" tools={<span className="muted">{`${recalled.length} recalled, ${kept.length} kept`}</span>}>
      <Paged items={all} first={MEMORIES}>
        {(shown) => (
          <ul className="rows">
            {shown.map(({ id, how }) => (
              <li key={how + id}>
                <span className="tag">{how}</span>
                <Memory id={id} />
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </Card>
  );
}

function Memory({ id }: { id: string }): ReactNode {
  const at = useAt();
  const loaded = useLoad({ kind: 'memory', id }, [], (fresh) =>
    client.memories.get(id, { ...fresh, at }).catch(unlessMissing),
  );
  return (
    <Show of={loaded}>
      {(memory) => <span className="text">{Array.isArray(memory) ? 'It is forgotten.' : memory.text}</span>}
    </Show>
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
        <Paged items={calls}>
          {(shown) => (
            <ul className="rows" aria-label="Model calls">
              {shown.map((call, at) => (
                <Call key={at} run={record.run.id} call={call} />
              ))}
            </ul>
          )}
        </Paged>
      )}
    </Card>
  );
}

function Call({ run, call }: { run: string; call: Happened<'called'> }): ReactNode {
  const { purpose, step, model, error, inputTokens, outputTokens, durationMs, system, prompt, response } = call;
  return (
    <li>
      <details>
        <summary>
          <strong>{step ?? purpose}</strong>{' '}
          <span className="muted">
            {model}, {number(inputTokens)} tokens in, {number(outputTokens)} out, {duration(durationMs)}
          </span>
        </summary>
        <Contents run={run} of={{ System: system, Prompt: prompt, Response: response }} />
      </details>
      {error && (
        <div className="detail">
          <Icon tone="bad" /> <ErrorText folded>{error.message}</ErrorText>
        </div>
      )}
    </li>
  );
}
