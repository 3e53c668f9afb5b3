import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { HttpPort } from './port.js';

it('answers what is in flight as it closes, and does not wait for a connection that asked nothing', async () => {
  const port = new HttpPort();
  const url = await port.open({ host: '127.0.0.1', port: 0 });
  const accepted = once(port.server, 'connection');
  const silent = text(connect(Number(new URL(url).port), '127.0.0.1'));
  await accepted;
  const asked = new Promise((resolve) => (port.handler = (_, response) => resolve(response)));
  const answer = fetch(url);
  const response = await asked;
  const closed = port.close();
  response.end('late');
  expect(await (await answer).text()).toBe('late');
  await closed;
  expect(await silent).toBe('');
});
