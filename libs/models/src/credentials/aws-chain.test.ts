import { once } from 'node:events';
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, it, jest } from '@jest/globals';
import { defer, ProviderServer, tempDir } from '@testing';
import { generate } from '../inference/generate.js';
import { ModelSelector } from '../selection/model-selector.js';

const REGION = 'eu-west-1';
const TOKEN = 'session-token-0123456789';
const expiration = new Date(Date.now() + 3_600_000);
const credentialsWithId = (id) => ({
  AccessKeyId: id,
  SecretAccessKey: 'issued-secret',
  Token: TOKEN,
  Expiration: expiration,
});

/** Stands in for AWS's services that issue credentials. A request must have the proof that the real service wants. */
function issueCredentials({ method, url, headers }, body) {
  const roles = '/latest/meta-data/iam/security-credentials/';
  if (method === 'PUT' && url === '/latest/api/token') return 'imds-token';
  if (url.startsWith(roles) && headers['x-aws-ec2-metadata-token'] === 'imds-token') {
    return url === roles ? 'role' : JSON.stringify({ Code: 'Success', ...credentialsWithId('INSTANCE') });
  }
  if (url === '/container' && headers.authorization === 'pod-token')
    return JSON.stringify(credentialsWithId('CONTAINER'));
  if (url.startsWith('/federation/credentials') && headers['x-amz-sso_bearer_token'] === 'sso-token') {
    const keys = { accessKeyId: 'SSO', secretAccessKey: 'issued-secret', sessionToken: TOKEN };
    return JSON.stringify({ roleCredentials: { ...keys, expiration: expiration.getTime() } });
  }
  if (new URLSearchParams(body).get('WebIdentityToken') === 'web-token') {
    return `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
      <AccessKeyId>WEB</AccessKeyId><SecretAccessKey>issued-secret</SecretAccessKey>
      <SessionToken>${TOKEN}</SessionToken><Expiration>${expiration.toISOString()}</Expiration>
      </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`;
  }
}

const requestedPaths = [];
const aws = createServer(async (request, response) => {
  requestedPaths.push(request.url);
  const answer = issueCredentials(request, await text(request));
  response.writeHead(answer ? 200 : 401).end(answer);
});
await once(aws.listen(0, '127.0.0.1'), 'listening');
defer(() => aws.close().closeAllConnections());
const awsUrl = `http://127.0.0.1:${aws.address().port}`;
const bedrock = await ProviderServer.start('bedrock');

const home = tempDir();
function writeHomeFile(name, content) {
  writeFileSync(join(home, name), content);
  return join(home, name);
}

const INSTANCE = { AWS_EC2_METADATA_DISABLED: 'false' };
const profile = () => ({
  AWS_PROFILE: 'work',
  AWS_SHARED_CREDENTIALS_FILE: writeHomeFile(
    'credentials',
    '[work]\naws_access_key_id=PROFILE\naws_secret_access_key=secret\n',
  ),
});
const webIdentity = () => ({
  AWS_WEB_IDENTITY_TOKEN_FILE: writeHomeFile('token', 'web-token'),
  AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/worker',
});
function sso() {
  const startUrl = `${awsUrl}/start`;
  mkdirSync(join(home, '.aws/sso/cache'), { recursive: true });
  const cached = `.aws/sso/cache/${createHash('sha1').update(startUrl).digest('hex')}.json`;
  writeHomeFile(cached, JSON.stringify({ accessToken: 'sso-token', expiresAt: expiration }));
  const lines = [`sso_start_url=${startUrl}`, `sso_region=${REGION}`, 'sso_account_id=1', 'sso_role_name=worker'];
  return { AWS_CONFIG_FILE: writeHomeFile('config', ['[default]', ...lines].join('\n')) };
}

/** The AWS SDK reads the process's own environment. */
function modelsWith(variables, secretsDir) {
  Object.assign(process.env, variables);
  return new ModelSelector({ env: { WAKELINE_BEDROCK_URL: bedrock.url }, secretsDir });
}

/** Calls Bedrock, and returns the id of the access key that signed the request. */
async function callBedrock(models) {
  const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hi' }] }];
  const chosen = await models.choose({ provider: 'bedrock', model: 'm', region: REGION });
  await generate(chosen, { prompt, signal: new AbortController().signal, onText: () => {} });
  return bedrock.requests.at(-1).key;
}

beforeEach(() => {
  requestedPaths.length = 0;
  const addresses = { AWS_ENDPOINT_URL: awsUrl, AWS_EC2_METADATA_SERVICE_ENDPOINT: awsUrl };
  jest.replaceProperty(process, 'env', { ...process.env, ...addresses, HOME: home });
});
afterEach(() => void jest.restoreAllMocks());

it.each([
  ['PROFILE', profile],
  ['SSO', sso],
  ['WEB', webIdentity],
  [
    'CONTAINER',
    () => ({
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${awsUrl}/container`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN: 'pod-token',
    }),
  ],
  ['INSTANCE', () => INSTANCE],
])('signs with the credentials of %s, and caches them', async (id, variables) => {
  const models = modelsWith(variables());
  expect(await callBedrock(models)).toBe(id);
  requestedPaths.length = 0;
  expect([await callBedrock(models), requestedPaths]).toEqual([id, []]);
});

it('prefers key files to the AWS chain of credentials', async () => {
  writeHomeFile('AWS_ACCESS_KEY_ID', 'FILE');
  writeHomeFile('AWS_SECRET_ACCESS_KEY', 'file-secret');
  expect([await callBedrock(modelsWith(webIdentity(), home)), requestedPaths]).toEqual(['FILE', []]);
});

it('looks for no credentials before a request needs them', async () => {
  const models = modelsWith(INSTANCE);
  expect(models.listMissing().filter((name) => name.startsWith('bedrock'))).toEqual([
    'bedrock:model',
    'bedrock:region',
  ]);
  await models.choose({ provider: 'bedrock', model: 'm', region: REGION });
  expect(requestedPaths).toEqual([]);
});

it('reports that there are no credentials, and finds a profile that is added later', async () => {
  const models = modelsWith({ AWS_SHARED_CREDENTIALS_FILE: writeHomeFile('later', '') });
  await expect(callBedrock(models)).rejects.toMatchObject({
    reason: 'INITIALIZATION_FAILED',
    message: expect.stringMatching(
      /found no AWS credentials: Could not load .*providers\. Give the worker an AWS profile/,
    ),
  });
  writeHomeFile('later', '[default]\naws_access_key_id=LATER\naws_secret_access_key=secret\n');
  expect(await callBedrock(models)).toBe('LATER');
});

it('keeps an issued token out of errors', async () => {
  bedrock.answer = ({ headers }, reply) => reply.refuse(403, `Bad signature of ${headers['x-amz-security-token']}`);
  await expect(callBedrock(modelsWith(webIdentity()))).rejects.toThrow('Bad signature of [key]');
});
