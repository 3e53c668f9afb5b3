import { Id, Name } from '@wakeline/domain';
import fc from 'fast-check';
import { callerOf, ClaimRules } from './claims.js';

const mapped = (claims, ...rules) => callerOf({ sub: 's', ...claims }, ClaimRules.parse(JSON.stringify(rules)));

it('takes the first rule whose every claim matches', () => {
  const rules = [
    { when: { groups: 'ops', email_verified: true }, role: 'admin' },
    { when: { 'realm.roles': 'team-*' }, role: 'operator' },
    { when: { 'https://example.com/role': 'reader' }, role: 'viewer' },
  ];
  const roleOf = (claims) => mapped(claims, ...rules).role;
  expect(roleOf({ groups: ['ops'], email_verified: true, realm: { roles: ['team-a'] } })).toBe('admin');
  expect(roleOf({ groups: ['ops'], email_verified: 'true', realm: { roles: ['team-a'] } })).toBe('operator');
  expect(roleOf({ groups: 'ops-fans', email_verified: true, 'https://example.com/role': 'reader' })).toBe('viewer');
  expect(roleOf({ realm: { roles: ['my-team-a'] } })).toBeNull();
});

it('gives no role by a rule that names a missing claim', () => {
  for (const owner of ['{email}', '{constructor.name}', '{sub.length}'])
    expect(mapped({}, { when: { sub: '*' }, role: 'admin', owner })).toMatchObject({ role: null, authid: 's' });
});

it('makes a valid owner and agent id of any claim', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', maxLength: 400, size: 'max' }), (sub) => {
      const { authid, agent, role } = mapped({ sub }, { when: { sub: '*' }, role: 'agent', agent: 'pod-{sub}' });
      expect([Name.safeParse(authid).success, role === null || Id.safeParse(agent).success]).toEqual([true, true]);
    }),
  );
});
