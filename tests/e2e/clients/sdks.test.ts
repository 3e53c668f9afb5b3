// Programs on the providers' official SDKs, which know nothing of Wakeline, under `wakeline exec --proxy`.
import { join } from 'node:path';
import { admin, dev, provider } from '../proxy/fixture.js';
import { costOf, endedCalls } from './ledger.js';
import { execBehindProxy, PROGRAMS, PYTHON } from './tools.js';

const TEXT = 'Hello there';
const COMMANDS = {
  python: [PYTHON, join(PROGRAMS, 'sdks.py')],
  node: [process.execPath, join(PROGRAMS, 'sdks.mjs')],
};
/** The calls that each program makes, in order: the API, whether the call is streamed, and the reply. */
const bothWays = (api) => [false, true].map((isStream) => ({ api, isStream, reply: TEXT }));
const WAYS = {
  openai: [...bothWays('chat'), ...bothWays('responses'), { api: 'embeddings', isStream: false, reply: [0.5, 0.25] }],
  anthropic: bothWays('messages'),
  gemini: bothWays('generateContent'),
};

provider.answer = ({ api }) => (api === 'embeddings' ? {} : { text: TEXT, cachedTokens: 5, reasoningTokens: 7 });

describe.each(Object.keys(COMMANDS))('in %s', (language) => {
  it.each(Object.keys(WAYS))("records the calls of %s's SDK, and refuses them at the cap", async (sdk) => {
    const agent = `${language}-${sdk}`;
    const ways = WAYS[sdk];
    const run = async () => {
      const { code, stdout, stderr } = await execBehindProxy(dev.url, agent, [...COMMANDS[language], sdk, agent]);
      expect({ code, stderr }).toEqual({ code: 0, stderr: expect.not.stringMatching(/error/i) });
      return stdout.match(/^\{.*/gm).map((line) => JSON.parse(line));
    };

    await admin.budgets.set(agent, { usd: 1, per: 'total', agent });
    expect(await run()).toEqual(ways.map(({ reply }) => ({ reply })));
    const requests = provider.requestsWith(agent);
    expect(requests).toMatchObject(ways.map(({ api, isStream }) => ({ api, isStream })));
    const calls = await endedCalls(admin, { agent }, ways.length);
    expect(calls).toMatchObject(
      requests.map(({ model, inputTokens, outputTokens, costUsd }) => ({
        ...{ outcome: 'succeeded', estimated: false, model, inputTokens, outputTokens },
        costUsd: expect.closeTo(costUsd, 8),
      })),
    );

    await admin.budgets.set(agent, { usd: costOf(calls), per: 'total', agent });
    const refusal = { status: 402, message: expect.stringMatching(`Wakeline: .*budget ${agent}`) };
    expect(await run()).toEqual(ways.map(() => refusal));
    // A retry would be one more refused call.
    expect(await endedCalls(admin, { agent, outcome: 'refused' }, ways.length)).toHaveLength(ways.length);
    expect(provider.requestsWith(agent)).toHaveLength(ways.length);
  });
});
