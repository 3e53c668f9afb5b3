import type { ReactNode } from 'react';
import type { PriceSummary } from 'wakeline/browser';
import { client } from '../../api/client.js';
import { DiscardButton } from '../../drafts/discard-button.js';
import { DraftForm } from '../../drafts/draft-form.js';
import { useFormDraft } from '../../drafts/use-form-draft.js';
import { navigateTo } from '../../routing/navigation.js';
import { Field } from '../../ui/field.js';
import { assertIdIsFree, fieldTextOf, optionalNumberOf } from '../terms.js';
import { TermsPage } from '../terms-page.js';

const RATE_FIELD = { type: 'number', min: 0, step: 'any' };
const CACHE_RATE_FIELD = { ...RATE_FIELD, placeholder: 'The same as input' };

/** The page that creates a price, or edits the price with this id. */
export function PriceFormPage({ id }: { id: string | undefined }): ReactNode {
  return (
    <TermsPage<PriceSummary> kind="price" id={id}>
      {(price) => <PriceForm price={price} />}
    </TermsPage>
  );
}

function PriceForm({ price }: { price: PriceSummary | undefined }): ReactNode {
  const draft = useFormDraft(price ? `price/${price.id}/edit` : 'new-price', {
    id: fieldTextOf(price?.id),
    model: fieldTextOf(price?.model),
    input: fieldTextOf(price?.inputUsdPerMillion),
    output: fieldTextOf(price?.outputUsdPerMillion),
    'cached-input': fieldTextOf(price?.cachedInputUsdPerMillion),
    'cache-write': fieldTextOf(price?.cacheWriteUsdPerMillion),
    context: fieldTextOf(price?.contextTokens),
  });

  const save = async (): Promise<void> => {
    const { values } = draft;
    const id = values.id.trim();
    const terms = {
      model: values.model.trim(),
      inputUsdPerMillion: Number(values.input),
      outputUsdPerMillion: Number(values.output),
      cachedInputUsdPerMillion: optionalNumberOf(values['cached-input']),
      cacheWriteUsdPerMillion: optionalNumberOf(values['cache-write']),
      contextTokens: optionalNumberOf(values.context),
    };
    if (!price) await assertIdIsFree('price', id);
    await client.prices.set(id, terms);
    navigateTo('spend');
  };

  return (
    <DraftForm requires="price.set" label="Price" className="card form terms-form" draft={draft} onSubmit={save}>
      <div className="fields">
        {!price && <Field label="Price id" required placeholder="llama" {...draft.inputProps('id')} />}
        <Field
          label="Model; a final * matches any ending"
          required
          placeholder="llama3*"
          {...draft.inputProps('model')}
        />
        <Field label="Context in tokens (optional)" type="number" min={1} {...draft.inputProps('context')} />
      </div>
      <p className="detail">These are dollars for a million tokens. They apply to the calls that begin from now on.</p>
      <div className="fields">
        <Field label="Input" required {...RATE_FIELD} {...draft.inputProps('input')} />
        <Field label="Output" required {...RATE_FIELD} {...draft.inputProps('output')} />
        <Field label="Cached input" {...CACHE_RATE_FIELD} {...draft.inputProps('cached-input')} />
        <Field label="Input written to the cache" {...CACHE_RATE_FIELD} {...draft.inputProps('cache-write')} />
      </div>
      <div className="actions">
        <button className="primary">{price ? 'Save' : 'Create'}</button>
        <DiscardButton draft={draft} onDiscarded={() => navigateTo('spend')} />
      </div>
    </DraftForm>
  );
}
