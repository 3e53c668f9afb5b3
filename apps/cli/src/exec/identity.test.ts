import { Id } from '@wakeline/domain';
import fc from 'fast-check';
import { idFromHost } from './identity.js';

it('keeps a host name that is an id already', () => {
  expect(idFromHost('worker-7d9f-x2')).toBe('worker-7d9f-x2');
});

it('makes a valid id of any host name, and different ids of different ones', () => {
  const host = fc.oneof(fc.string({ unit: 'binary', maxLength: 300, size: 'max' }), fc.domain());
  fc.assert(
    fc.property(host, (name) => {
      const ids = [name, `${name}.a`, `${name}-a`].map(idFromHost);
      expect(new Set(ids.map((id) => Id.parse(id))).size).toBe(3);
    }),
  );
});
