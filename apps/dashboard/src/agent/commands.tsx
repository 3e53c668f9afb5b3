import type { ReactNode } from 'react';
import { NEXT_STATES, ORDERS, type AgentState, type AgentSummary, type OrderVerb } from 'wakeline/browser';
import { DraftForm } from '../drafts/form.js';
import { useDraft } from '../drafts/use-draft.js';
import { client } from '../live/session.js';
import { Action, Field, May } from '../ui/actions.js';
import { notify } from '../ui/notices.js';
import { Card } from '../ui/parts.js';

/** An agent that a process holds can be retired only once it has come to rest. */
export function Retire({ agent: { id, retired, lease, state } }: { agent: AgentSummary }): ReactNode {
  if (retired || (lease && !ORDERS.start.from.includes(state))) return null;
  return (
    <Action
      need="agent.retire"
      confirm={`Retire ${id}? It leaves the fleet, and its history is kept.`}
      note="Reason"
      run={(reason) => client.agents.retire(id, { reason })}
    >
      Retire
    </Action>
  );
}

/** The labels of what can be done now, by the order or the state. Only its holder moves a held agent, except to failed. */
function choicesFor({ state, lease }: AgentSummary): Map<string, string> {
  const orders = Object.entries(ORDERS).filter(([, { from }]) => from.includes(state));
  const states = NEXT_STATES[state].filter((next) => !lease || next === 'failed');
  return new Map([
    ...orders.map(([verb]) => [verb, `Order it to ${verb}`] as const),
    ...states.map((next) => [next, `Mark it as ${next}`] as const),
  ]);
}

/** An order with a reason or a deadline of its own, or a state that is set by hand. */
export function CommandForm({ agent }: { agent: AgentSummary }): ReactNode {
  const { id, state, retired } = agent;
  const draft = useDraft(`agent/${id}/command`, { command: '', reason: '', seconds: '30' });
  const choices = choicesFor(agent);
  // If the agent has moved on since the choice was made, the person chooses again.
  const command = choices.has(draft.values.command) ? draft.values.command : '';
  const isOrder = Object.hasOwn(ORDERS, command);
  const submit = async (): Promise<void> => {
    const reason = draft.values.reason.trim() || undefined;
    if (!isOrder) {
      await client.agents.transition(id, { from: state, to: command as AgentState, reason });
      return notify(`Marked ${id} as ${command}`);
    }
    const timeoutMs = Number(draft.values.seconds) * 1000;
    const { warning } = await client.agents[command as OrderVerb](id, { reason, timeoutMs });
    notify(warning ?? `Ordered ${id} to ${command}`, warning !== undefined);
  };
  if (retired) return null;
  return (
    <May need="agent.stop">
      <Card title="Command">
        <DraftForm need="agent.stop" label="Give a command" {...{ draft, submit }}>
          <div className="fields">
            <Field label="What to do">
              <select required {...draft.text('command')} value={command}>
                <option value="">Choose…</option>
                {[...choices].map(([value, label]) => (
                  <option key={value} value={value}>
                    {label}
                  </option>
                ))}
              </select>
            </Field>
            {isOrder && (
              <Field label="Seconds to carry it out" type="number" min={1} required {...draft.text('seconds')} />
            )}
          </div>
          <Field label="Reason, for the history" {...draft.text('reason')} />
          <button>Give the command</button>
        </DraftForm>
      </Card>
    </May>
  );
}
