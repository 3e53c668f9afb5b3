import { Id } from '@wakeline/domain';
import fc from 'fast-check';
import { defaultAgentIdOf } from './default-agent-id.js';

it('uses a host name as it is, if it is a valid id', () => {
  expect(defaultAgentIdOf('worker-7d9f-x2')).toBe('worker-7d9f-x2');
});

it('derives a valid id from any host name, and different ids from different names', () => {
  const host = fc.oneof(fc.string({ unit: 'binary', maxLength: 300, size: 'max' }), fc.domain());
  fc.assert(
    fc.property(host, (name) => {
      const ids = [name, `${name}.a`, `${name}-a`].map(defaultAgentIdOf);
      expect(new Set(ids.map((id) => Id.parse(id))).size).toBe(3);
    }),
  );
});
