// Agents with a tool loop on LangGraph and on the OpenAI Agents SDK, under `exec` and inside a workflow.
import { join } from 'node:path';
import { ADMIN_TOKEN, until } from '@testing';
import { admin, dev, gate, provider } from '../proxy/fixture.js';
import { costOf, endedCalls } from './ledger.js';
import { execBehindProxy, PROGRAMS, PYTHON, startBare } from './tools.js';

const PAGES = 3;
const LAST_REPLY = 'All is read';

const pagesReadIn = ({ json }) => json.match(/text-of-page-/g)?.length ?? 0;
const askForNextPage = (request) => ({ call: { name: 'look_up', input: { page: pagesReadIn(request) + 1 } } });
const readAllPages = (request) => (pagesReadIn(request) < PAGES ? askForNextPage(request) : { text: LAST_REPLY });

function startWorker(pool) {
  const env = { WAKELINE_URL: dev.url, WAKELINE_TOKEN: ADMIN_TOKEN };
  return startBare([process.execPath, 'tests/e2e/clients/worker.mjs', pool], env);
}

describe.each(['langgraph', 'openai_agents'])('an agent on %s', (framework) => {
  const commandFor = (mode, prompt) => [PYTHON, join(PROGRAMS, `on_${framework}.py`), mode, prompt];

  it('has its calls recorded, with their tools and their cost', async () => {
    const agent = `${framework}-recorded`;
    provider.answer = readAllPages;
    await admin.budgets.set(agent, { usd: 1, per: 'total', agent });
    const result = await execBehindProxy(dev.url, agent, commandFor('streamed', agent));
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining(LAST_REPLY) });

    const calls = await endedCalls(admin, { agent }, PAGES + 1);
    expect(calls.map(({ tools }) => tools)).toEqual([['look_up'], ['look_up'], ['look_up'], []]);
    expect(costOf(calls)).toBeCloseTo(provider.billUsd(agent), 8);
  });

  it('is stopped by its cap in a loop that has no end', async () => {
    const agent = `${framework}-capped`;
    const usd = 0.05;
    provider.answer = (request) => ({ ...askForNextPage(request), reasoningTokens: 1000 });
    await admin.budgets.set(agent, { usd, per: 'total', agent });
    const { code, stderr } = await execBehindProxy(dev.url, agent, commandFor('whole', agent));
    expect([code, stderr]).toEqual([1, expect.stringMatching(`Error code: 402 .*Wakeline: .*budget ${agent}`)]);

    const calls = await endedCalls(admin, { agent }, provider.requestsWith(agent).length);
    expect(costOf(calls)).toBeCloseTo(provider.billUsd(agent), 8);
    expect(provider.billUsd(agent)).toBeGreaterThan(usd / 2);
    expect(provider.billUsd(agent)).toBeLessThanOrEqual(usd);
    expect(await endedCalls(admin, { agent, outcome: 'refused' }, 1)).toHaveLength(1);
  });

  it.each(['whole', 'streamed'])('resumes after its worker is killed, with %s replies', async (mode) => {
    const id = `${framework}-${mode}`;
    const killed = gate();
    provider.answer = (request) => ({
      ...readAllPages(request),
      endAfter: pagesReadIn(request) === 2 ? killed.opened : undefined,
    });
    const doomed = startWorker(id);
    await admin.runs.start(id, { workflow: 'agent', pool: id, input: { command: commandFor(mode, id) } });
    await until(() => provider.requestsWith(id).length === 3, 90_000);
    expect(await doomed.kill('SIGKILL')).toBe('SIGKILL');
    killed.open();

    const successor = startWorker(id);
    const run = await until(() => admin.runs.get(id).then((run) => run.outcome && run), 90_000);
    expect(run).toMatchObject({ outcome: 'succeeded', output: LAST_REPLY });
    await successor.kill('SIGKILL');

    // Only the call that was open at the kill goes out again, and with the same bytes.
    const requests = provider.requestsWith(id);
    expect(requests.map(pagesReadIn)).toEqual([0, 1, 2, 2, 3]);
    expect(requests[3].json).toBe(requests[2].json);
    expect(requests.map(({ isStream }) => isStream)).toEqual(Array(5).fill(mode === 'streamed'));
    expect(costOf(await endedCalls(admin, { run: id }, 5))).toBeCloseTo(provider.billUsd(id), 8);
  });
});
