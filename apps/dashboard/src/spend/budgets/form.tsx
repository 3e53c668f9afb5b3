import type { ReactNode } from 'react';
import type { BudgetSummary } from 'wakeline/browser';
import { client } from '../../api/client.js';
import { DiscardButton } from '../../drafts/discard-button.js';
import { DraftForm } from '../../drafts/draft-form.js';
import { useFormDraft } from '../../drafts/use-form-draft.js';
import { navigateTo } from '../../routing/navigation.js';
import { Field } from '../../ui/field.js';
import { assertIdIsFree, fieldTextOf, optionalNumberOf, optionalTextOf } from '../terms.js';
import { TermsPage } from '../terms-page.js';

const DEFAULT_WARN_AT = 80;

/** The page that creates a budget, or edits the budget with this id. */
export function BudgetFormPage({ id }: { id: string | undefined }): ReactNode {
  return (
    <TermsPage<BudgetSummary> kind="budget" id={id}>
      {(budget) => <BudgetForm budget={budget} />}
    </TermsPage>
  );
}

function BudgetForm({ budget }: { budget: BudgetSummary | undefined }): ReactNode {
  const draft = useFormDraft(budget ? `budget/${budget.id}/edit` : 'new-budget', {
    id: fieldTextOf(budget?.id),
    dollars: fieldTextOf(budget?.usd),
    tokens: fieldTextOf(budget?.tokens),
    period: budget?.per ?? 'month',
    warning: fieldTextOf(budget?.warnAt ?? DEFAULT_WARN_AT),
    agent: fieldTextOf(budget?.agent),
    label: fieldTextOf(budget?.label),
    owner: fieldTextOf(budget?.owner),
    run: fieldTextOf(budget?.run),
  });

  const save = async (): Promise<void> => {
    const { values } = draft;
    const id = values.id.trim();
    const terms = {
      usd: optionalNumberOf(values.dollars),
      tokens: optionalNumberOf(values.tokens),
      per: values.period as BudgetSummary['per'],
      warnAt: optionalNumberOf(values.warning),
      agent: optionalTextOf(values.agent),
      label: optionalTextOf(values.label),
      owner: optionalTextOf(values.owner),
      run: optionalTextOf(values.run),
    };
    if (terms.usd === undefined && terms.tokens === undefined) {
      throw new Error('Give the budget a limit in dollars, in tokens, or in both');
    }
    if (!budget) await assertIdIsFree('budget', id);
    await client.budgets.set(id, terms);
    navigateTo('spend');
  };

  return (
    <DraftForm requires="budget.set" label="Budget" className="card form terms-form" draft={draft} onSubmit={save}>
      {!budget && <Field label="Budget id" required placeholder="research" {...draft.inputProps('id')} />}
      <div className="fields">
        <Field label="Limit in dollars" type="number" min={0} step="any" {...draft.inputProps('dollars')} />
        <Field label="Limit in tokens" type="number" min={0} {...draft.inputProps('tokens')} />
        <Field label="Counted over">
          <select {...draft.inputProps('period')}>
            <option value="day">Each UTC day</option>
            <option value="month">Each UTC month</option>
            <option value="total">All time</option>
          </select>
        </Field>
        <Field label="Warn at, in percent" type="number" min={1} max={100} {...draft.inputProps('warning')} />
      </div>
      <p className="detail">The budget covers the calls that match all that you fill in below, or else every call.</p>
      <div className="fields">
        <Field label="Agent" {...draft.inputProps('agent')} />
        <Field label="Label" placeholder="key=value" {...draft.inputProps('label')} />
        <Field label="Owner" {...draft.inputProps('owner')} />
        <Field label="Run" {...draft.inputProps('run')} />
      </div>
      <div className="actions">
        <button className="primary">{budget ? 'Save' : 'Create'}</button>
        <DiscardButton draft={draft} onDiscarded={() => navigateTo('spend')} />
      </div>
    </DraftForm>
  );
}
