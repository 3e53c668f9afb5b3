// The provider of `npm run bench:proxy`, as a process of its own. It answers at once, and has a second port on which
// the benchmark reads its bill and ends the streams that it holds open.
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { BillingProvider } from '../../tests/support/billing/provider.js';
import { HOLD_OPEN, type Bill } from './target.js';

const REPLY_TOKENS = 20;

const provider = await BillingProvider.start();
const streams = new EventEmitter().setMaxListeners(0);
provider.answer = ({ json }) => ({
  tokens: REPLY_TOKENS,
  endAfter: json.includes(HOLD_OPEN) ? once(streams, 'end') : undefined,
});

/** Returns the bill since the last one, and forgets its requests, which would otherwise fill the memory. */
function takeBill(): Bill {
  const bill = { calls: provider.requests.length, costUsd: provider.billUsd() };
  provider.requests.length = 0;
  return bill;
}

const control = createServer(({ url }, response) => {
  if (url === '/end-streams') streams.emit('end');
  response.end(url === '/take-bill' ? JSON.stringify(takeBill()) : '');
});
await once(control.listen(0, '127.0.0.1'), 'listening');
const controlUrl = `http://127.0.0.1:${(control.address() as AddressInfo).port}`;
console.log(JSON.stringify({ url: `${provider.url}/openai/v1`, key: provider.key, controlUrl }));
