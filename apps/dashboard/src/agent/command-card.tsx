import type { ReactNode } from 'react';
import { NEXT_STATES, ORDERS, type AgentState, type AgentSummary, type OrderVerb } from 'wakeline/browser';
import { client } from '../api/client.js';
import { DraftForm } from '../drafts/draft-form.js';
import { useFormDraft } from '../drafts/use-form-draft.js';
import { Card } from '../ui/card.js';
import { Field } from '../ui/field.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { showErrorToast, showToast } from '../ui/toasts.js';

const DEFAULT_ORDER_TIMEOUT_SECONDS = '30';

/**
 * The form on an agent's page for what the order buttons can't do: an order with a reason or a deadline of its own,
 * or a transition by hand, such as marking the agent as failed.
 */
export function AgentCommandCard({ agent }: { agent: AgentSummary }): ReactNode {
  const { id, state, retired } = agent;
  const draft = useFormDraft(`agent/${id}/command`, {
    command: '',
    reason: '',
    seconds: DEFAULT_ORDER_TIMEOUT_SECONDS,
  });
  if (retired) return null;

  const choices = choicesFor(agent);
  // If the agent's state has changed and no longer allows the choice, the person must choose again.
  const choice = choices.has(draft.values.command) ? draft.values.command : '';
  const isOrder = Object.hasOwn(ORDERS, choice);

  const submit = async (): Promise<void> => {
    const reason = draft.values.reason.trim() || undefined;
    if (isOrder) {
      const timeoutMs = Number(draft.values.seconds) * 1000;
      const { warning } = await client.agents[choice as OrderVerb](id, { reason, timeoutMs });
      if (warning === undefined) showToast(`Ordered ${id} to ${choice}`);
      else showErrorToast(warning);
    } else {
      await client.agents.transition(id, { from: state, to: choice as AgentState, reason });
      showToast(`Marked ${id} as ${choice}`);
    }
  };

  return (
    <IfPermitted requires="agent.stop">
      <Card title="Command">
        <DraftForm requires="agent.stop" label="Give a command" draft={draft} onSubmit={submit}>
          <div className="fields">
            <Field label="What to do">
              <select required {...draft.inputProps('command')} value={choice}>
                <option value="">Choose…</option>
                {[...choices].map(([value, label]) => (
                  <option key={value} value={value}>
                    {label}
                  </option>
                ))}
              </select>
            </Field>
            {isOrder && (
              <Field label="Seconds to carry it out" type="number" min={1} required {...draft.inputProps('seconds')} />
            )}
          </div>
          <Field label="Reason, for the history" {...draft.inputProps('reason')} />
          <button>Give the command</button>
        </DraftForm>
      </Card>
    </IfPermitted>
  );
}

/**
 * The labels of the options that the agent's state allows. Each key is an order's verb, or a state to transition to.
 */
function choicesFor({ state, lease }: AgentSummary): Map<string, string> {
  const choices = new Map<string, string>();
  for (const [verb, { from }] of Object.entries(ORDERS)) {
    if (from.includes(state)) choices.set(verb, `Order it to ${verb}`);
  }
  for (const nextState of NEXT_STATES[state]) {
    // While a process holds the agent, only that process may make a transition, except to `failed`.
    if (!lease || nextState === 'failed') choices.set(nextState, `Mark it as ${nextState}`);
  }
  return choices;
}
