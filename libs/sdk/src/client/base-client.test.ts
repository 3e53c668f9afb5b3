import { expect, it } from '@jest/globals';
import { KINDS } from '@wakeline/domain';
import { BaseClient } from './base-client.js';

it.each(KINDS)('sends the commands and queries of $name through the property $plural', async (kind) => {
  const transport = {
    command: async ({ name }, id, verb) => ({ position: 1, entity: `${name} ${id} ${verb}` }),
    query: async (query, { id }) => `${query.kind} ${id} ${query.verb}`,
  };
  const api = new BaseClient(transport, {})[kind.plural];
  for (const verb of Object.keys(kind.commands)) {
    expect((await api[verb]('one')).entity).toBe(`${kind.name} one ${verb}`);
  }
  expect(await api.get('one')).toBe(`${kind.name} one get`);
});

it('has no member of its own that is named like the property of a kind', () => {
  const members = [
    'views',
    'lastCommandPosition',
    'transport',
    'options',
    ...Object.getOwnPropertyNames(BaseClient.prototype),
  ];
  expect(KINDS.map(({ plural }) => plural).filter((plural) => members.includes(plural))).toEqual([]);
});
