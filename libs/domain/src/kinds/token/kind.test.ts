import { hash } from 'node:crypto';
import { replayStored } from '@testing/stored';
import { denial, mintToken, token, tokenIdOf, validate } from '../../index.js';

const create = (input) =>
  token.commands.create.create(validate(token.commands.create.input, input), {
    id: 'ci',
    nowMs: 0,
    facts: { minted: { sha256: 'made' } },
  });

it('takes its owner and its agent from its id, and lasts 90 days, unless told otherwise', () => {
  const expiresAt = '1970-04-01T00:00:00.000Z';
  expect(create({ role: 'agent' }).changes[0].data).toEqual({
    owner: 'ci',
    role: 'agent',
    agent: 'ci',
    expiresAt,
    sha256: 'made',
  });
  expect(create({ role: 'viewer', owner: 'ops', expiresIn: 'never' }).changes[0].data).toMatchObject({
    owner: 'ops',
    agent: null,
    expiresAt: null,
  });
});

it('stores a valid event for the longest lifetime that the input accepts', () => {
  expect(token.events.created.safeParse(create({ role: 'admin', expiresIn: '99999d' }).changes[0].data).success).toBe(
    true,
  );
});

it.each([
  [{ role: 'operator', agent: 'scout' }, /agent is only for the role agent/],
  [{ role: 'viewer', expiresIn: '0d' }, /expiresIn must be a length of time/],
  [{ role: 'viewer', expiresIn: '30' }, /expiresIn must be a length of time/],
  [{ role: 'root' }, /role must be one of/],
])('refuses %j', (input, message) => expect(() => create(input)).toThrow(message));

it('mints a different token each time, from which the id can be read', async () => {
  const [first, second] = await Promise.all([mintToken('a_b-c', crypto), mintToken('a_b-c', crypto)]);
  expect([tokenIdOf(first.token), first.sha256]).toEqual(['a_b-c', hash('sha256', first.token)]);
  expect(first.token).not.toBe(second.token);
});

it('replays stored tokens and denials, and keeps the hash out of a summary', () => {
  const state = replayStored(token).states.at(-1);
  expect(token.summarize(state, 0)).toMatchObject({ id: 'ci', owner: 'build', role: 'operator', status: 'revoked' });
  expect(JSON.stringify(token.summarize(state, 0))).not.toContain(state.sha256);
  expect(token.commands.revoke.decide(state, {})).toEqual({ outcome: 'unchanged' });
  expect(replayStored(denial).states.at(-1)).toMatchObject({ caller: 'build', count: 2, lastAction: 'agent.list' });
});
