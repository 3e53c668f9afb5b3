import type { ReactNode } from 'react';
import { readAll, type PriceSummary } from 'wakeline/browser';
import { client } from '../../api/client.js';
import { useLiveQuery } from '../../api/use-live-query.js';
import { usePastTime } from '../../routing/moment.js';
import { Card } from '../../ui/card.js';
import { Paged } from '../../ui/paging.js';
import { WhenLoaded } from '../../ui/when-loaded.js';
import { NewTermsButton, TermsButtons } from '../terms-buttons.js';
import { describeRates } from './describe.js';

/** The prices that admins have set. The bundled prices are not listed. */
export function PricesCard(): ReactNode {
  const at = usePastTime();
  const query = useLiveQuery({ kind: 'price' }, [], async (freshness) => {
    const { items } = await readAll<PriceSummary>(client, 'price', 'list', { ...freshness, at });
    return items.filter(({ state }) => state === 'active');
  });
  return (
    <Card title="Prices" actions={<NewTermsButton kind="price" />}>
      <WhenLoaded query={query}>{(prices) => <PriceList prices={prices} />}</WhenLoaded>
    </Card>
  );
}

function PriceList({ prices }: { prices: PriceSummary[] }): ReactNode {
  if (prices.length === 0) {
    return <p className="padded muted">None is set, so calls are charged at the prices that come with Wakeline.</p>;
  }
  return (
    <Paged items={prices}>
      {(shownPrices) => (
        <ul className="rows terms">
          {shownPrices.map((price) => (
            <PriceRow key={price.id} price={price} />
          ))}
        </ul>
      )}
    </Paged>
  );
}

function PriceRow({ price }: { price: PriceSummary }): ReactNode {
  const { id, model } = price;
  return (
    <li>
      <div className="row-head">
        <strong>{id}</strong>
        <code>{model}</code>
        <TermsButtons
          kind="price"
          id={id}
          consequence="New calls get the model's bundled price, if it has one. Earlier calls keep their cost."
          onDelete={() => client.prices.delete(id)}
        />
      </div>
      <p className="detail">{describeRates(price)}</p>
    </li>
  );
}
