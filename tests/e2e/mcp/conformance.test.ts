import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import { Child, tempDir } from '@testing';
import { TestToolbox } from '@testing/mcp/toolbox';

const [NODE, SUITE] = execFileSync('scripts/mcp-tools.sh', { encoding: 'utf8' }).trim().split('\n');

const NO_OAUTH = 'Wakeline does not sign in with OAuth; it sends the token that its tools file gives';
const NO_ELICITATION = "Wakeline does not offer elicitation, as a worker has nobody to put a server's question to";

/** How the names of failing checks begin, as `scenario:check`. Each is about a feature that Wakeline does not claim. */
const EXPECTED_FAILURES = {
  'auth/': NO_OAUTH,
  'elicitation-sep1034-client-defaults': NO_ELICITATION,
  // These three look at the call that follows an answer to an elicitation.
  'sep-2322-client-request-state:sep-2322-client-request-state-echoed': NO_ELICITATION,
  'sep-2322-client-request-state:sep-2322-client-jsonrpc-id-different': NO_ELICITATION,
  'sep-2322-client-request-state:sep-2322-client-no-state-omitted': NO_ELICITATION,
};

const FOR_2026 = [
  'tools_call',
  'request-metadata',
  'http-standard-headers',
  'http-custom-headers',
  'http-invalid-tool-headers',
  'json-schema-ref-no-deref',
  'json-schema-2020-12-preservation',
];

/** What a model would call in a scenario. Unless the scenario asks for something else, that is each tool once. */
function callsFor(scenario, tools, { toolCalls }) {
  if (toolCalls) return toolCalls.map((call) => [`suite__${call.name}`, call.arguments]);
  if (scenario === 'json-schema-2020-12-preservation') return [[tools[1].name, { schema: tools[0].parameters }]];
  if (scenario === 'json-schema-ref-no-deref') return [];
  return tools.map(({ name }) => [name, name === 'suite__add_numbers' ? { a: 2, b: 3 } : {}]);
}

/** Plays a scenario with Wakeline's client, and returns the errors that the client met. */
async function play({ url, scenario, context }) {
  const box = new TestToolbox({ mcp: { suite: { url } } });
  const errors = [];
  try {
    for (const [name, input] of callsFor(scenario, await box.tools(), JSON.parse(context))) {
      await box.call(name, input).catch((error) => errors.push(error.message));
    }
  } catch (error) {
    errors.push(error.message);
  }
  await box.close();
  return errors.join('\n');
}

const relayed = createServer({ allowHalfOpen: true }, (socket) => {
  let request = '';
  socket.on('data', (chunk) => (request += chunk)).on('end', async () => socket.end(await play(JSON.parse(request))));
});
await once(relayed.listen(0, '127.0.0.1').unref(), 'listening');

async function runSuite(selection) {
  const results = tempDir();
  const relay = `"${process.execPath}" "${resolve('tests/e2e/mcp/relay.mjs')}" ${relayed.address().port}`;
  const suite = [NODE, '--import', resolve('tests/support/mcp/loopback.mjs'), SUITE, 'client', ...selection];
  const args = ['-i', `HOME=${tempDir()}`, ...suite, '--command', relay, '--timeout', 120_000, '-o', results];
  const { stdout, stderr } = await new Child('env', args, { cwd: results }).result();
  const scenarios = readdirSync(results, { recursive: true })
    .filter((path) => path.endsWith('checks.json'))
    .map((path) => ({
      name: dirname(path).replace(/-\d{4}-\d\d-\d\dT.*/, ''),
      checks: JSON.parse(readFileSync(join(results, path), 'utf8')),
      errors: readFileSync(join(results, dirname(path), 'stderr.txt'), 'utf8'),
    }));
  if (scenarios.length === 0) throw new Error(`The suite ran nothing:\n${stdout}\n${stderr}`);
  return scenarios;
}

const problemsIn = ({ checks }) => checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING');
const passesIn = ({ checks }) => checks.filter(({ status }) => status === 'SUCCESS');

describe.each([
  ['each scenario at its own version', [], [...FOR_2026, 'initialize', 'sse-retry']],
  ['2026-07-28', ['--spec-version', '2026-07-28'], FOR_2026],
  ['2025-06-18', ['--spec-version', '2025-06-18'], ['initialize', 'tools_call']],
])('the conformance suite, %s', (_, selection, claimed) => {
  let scenarios;
  beforeAll(async () => (scenarios = await runSuite(['--suite', 'all', ...selection])));

  it.each(claimed)('passes %s', (name) => {
    const scenario = scenarios.find((one) => one.name === name);
    expect([problemsIn(scenario), scenario.errors]).toEqual([[], '']);
    expect(passesIn(scenario).length).toBeGreaterThan(0);
  });

  it('fails only what is expected to fail', () => {
    const failures = scenarios.flatMap((one) => problemsIn(one).map(({ id }) => `${one.name}:${id}`));
    const isExpected = (failure) => Object.keys(EXPECTED_FAILURES).some((start) => failure.startsWith(start));
    expect(failures.filter((failure) => !isExpected(failure))).toEqual([]);
  });

  it('names the feature that Wakeline lacks, where that stops a scenario', () => {
    const stopped = scenarios.filter(({ name, errors }) => errors || name.startsWith('auth/'));
    const says = ({ name }) =>
      name.startsWith('auth/') ? 'does not sign in with OAuth' : 'does not offer elicitation';
    expect(stopped).not.toEqual([]);
    for (const scenario of stopped) expect(scenario.errors).toContain(says(scenario));
  });

  if (selection.length > 0) return;

  it.each(Object.entries(EXPECTED_FAILURES))('still fails %s, because %s', (start) => {
    const failures = scenarios.flatMap((one) => problemsIn(one).map(({ id }) => `${one.name}:${id}`));
    expect(failures.filter((failure) => failure.startsWith(start))).not.toEqual([]);
  });
});
