import { readConfig } from './config.js';

const issuer = { WAKELINE_OIDC_ISSUER: 'https://example.com' };
const rules = (text) => ({ ...issuer, WAKELINE_OIDC_RULES: text });
const ANYONE = '[{"when": {"sub": "*"}, "role": "viewer"}]';
const staff = { WAKELINE_OIDC_STAFF_ISSUER: 'https://example.com', WAKELINE_OIDC_STAFF_RULES: ANYONE };

it.each([
  [{ WAKELINE_PORT: 'tcp://10.0.0.1:7420' }, /WAKELINE_PORT must be a whole number/],
  [{ WAKELINE_ADMIN_TOKEN_SHA256: 'hunter2' }, /^WAKELINE_ADMIN_TOKEN_SHA256 must be 64 hex digits[^2]*256[^2]*$/],
  [{ WAKELINE_ACCESS: 'open', WAKELINE_ADMIN_TOKEN_SHA256: 'a'.repeat(64) }, /WAKELINE_ACCESS is open, and/],
  [issuer, /WAKELINE_OIDC_RULES is required/],
  [{ WAKELINE_OIDC_AUDIENCE: 'us' }, /WAKELINE_OIDC_ISSUER is required/],
  [{ WAKELINE_OIDC_ISSUER: 'http://example.com' }, /WAKELINE_OIDC_ISSUER must be an https/],
  [rules('[{'), /WAKELINE_OIDC_RULES is not valid JSON/],
  [rules('[{"when": {"groups": ["a"]}, "role": "admin"}]'), /RULES.0.when.groups must be one value/],
  [rules('[{"when": {}, "role": "admin"}]'), /WAKELINE_OIDC_RULES.0.when must name a claim/],
  [rules('[{"when": {"sub": "*"}, "role": "agent"}]'), /WAKELINE_OIDC_RULES.0.agent is required/],
  [rules('[{"when": {"sub": "*"}, "role": "root"}]'), /WAKELINE_OIDC_RULES.0.role must be one of viewer/],
  [{ WAKELINE_OIDC_ISUER: 'https://example.com' }, /WAKELINE_OIDC_ISUER is set, so WAKELINE_OIDC_ISSUER is required/],
  [{ WAKELINE_OIDC_STAFF_AUDIENCE: 'us' }, /STAFF_AUDIENCE is set, so WAKELINE_OIDC_STAFF_ISSUER is required/],
  [{ ...rules(ANYONE), WAKELINE_OIDC_STAFF_ISSUER: 'https://a.example' }, /WAKELINE_OIDC_STAFF_RULES is required/],
  [{ ...staff, WAKELINE_OIDC_STAFF_RULES: '[{"when": {}}]' }, /WAKELINE_OIDC_STAFF_RULES.0.when must name a claim/],
  [{ ...staff, WAKELINE_OIDC_STAFF_CA_FILE: 'missing.pem' }, /WAKELINE_OIDC_STAFF_CA_FILE must name a file/],
  [{ ...staff, ...rules(ANYONE) }, /WAKELINE_OIDC_ISSUER and WAKELINE_OIDC_STAFF_ISSUER name the same issuer/],
  [{ ...staff, WAKELINE_OIDC_STAFF_SCOPES: 'openid,email' }, /WAKELINE_OIDC_STAFF_SCOPES must include openid/],
  [{ ...staff, WAKELINE_ACCESS: 'open' }, /WAKELINE_ACCESS is open, and/],
  [{ WAKELINE_NATS_CA_FILE: 'missing.pem' }, /WAKELINE_NATS_CA_FILE must name a file/],
  [{ WAKELINE_NATS_CREDS_FILE: 'README.md' }, /WAKELINE_NATS_CREDS_FILE must hold/],
  [{ WAKELINE_NATS_URL: 'nats://u:p%zz@127.0.0.1' }, /NATS URL must be written as %25/],
  [{ WAKELINE_NATS_USER: 'gateway' }, /WAKELINE_NATS_USER and WAKELINE_NATS_PASSWORD/],
  [{ WAKELINE_NATS_CERT_FILE: 'README.md' }, /WAKELINE_NATS_CERT_FILE and WAKELINE_NATS_KEY_FILE/],
  [{ WAKELINE_DATABASE_KEY_FILE: 'README.md' }, /WAKELINE_DATABASE_CERT_FILE and WAKELINE_DATABASE_KEY_FILE/],
])('refuses %j, and names the variable', (env, message) => {
  expect(() => readConfig(env)).toThrow(message);
});

it('reads values as manifests and secrets leave them', () => {
  const env = { WAKELINE_ADMIN_TOKEN_SHA256: `${'AB'.repeat(32)}\r\n`, WAKELINE_OIDC_ISSUER: '', WAKELINE_ADMIN: 'x' };
  expect(readConfig(env)).toMatchObject({
    access: 'tokens',
    adminTokenSha256: 'ab'.repeat(32),
    issuers: [],
    port: 7420,
    unknownVariables: ['WAKELINE_ADMIN'],
  });
  expect(readConfig({ WAKELINE_TOKEN: 'for the CLI', WAKELINE_OPENAI_PLATFORM_URL: 'for the worker' })).toMatchObject({
    access: undefined,
    unknownVariables: [],
  });
});

it("gives a named issuer none of another issuer's settings", () => {
  const { issuers, unknownVariables: unknown } = readConfig({
    ...rules(ANYONE),
    WAKELINE_OIDC_AUDIENCE: 'pods',
    WAKELINE_OIDC_TOKEN_FILE: 'README.md',
    WAKELINE_OIDC_EU_STAFF_ISSUER: 'https://login.example',
    WAKELINE_OIDC_EU_STAFF_RULES: ANYONE,
    WAKELINE_OIDC_EU_STAFF_CA_FILE: 'package.json',
    WAKELINE_OIDC_EU_STAFF_AUDIENCES: 'misspelt',
  });
  expect(issuers).toMatchObject([
    { name: '', audience: 'pods', tokenFile: 'README.md', caFile: undefined },
    { name: 'eu_staff', audience: 'wakeline', tokenFile: undefined, caFile: 'package.json' },
  ]);
  expect(unknown).toEqual(['WAKELINE_OIDC_EU_STAFF_AUDIENCES']);
});
