import { generateText, simulateReadableStream, stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';
import { workflow, WorkflowTest } from '../index.js';

const usage = { inputTokens: { total: 100 }, outputTokens: { total: 10 } };
const finishedBy = (unified) => ({ usage, finishReason: { unified } });

/** A model that looks up two cities in one reply, one more in the next, and then answers. It uses one id for many calls. */
function weatherModel() {
  const prompts = [];
  function replyTo({ prompt }) {
    prompts.push(prompt);
    const results = prompt.filter(({ role }) => role === 'tool').flatMap(({ content }) => content);
    const cities = { 0: ['Oslo', 'Rome'], 2: ['Lima'] }[results.length];
    if (!cities) return { text: results.map(({ output }) => output.value).join(), calls: [], ...finishedBy('stop') };
    const calls = cities.map((city, index) => ({
      type: 'tool-call',
      toolCallId: `call_${index}`,
      toolName: 'weather',
      input: JSON.stringify({ city }),
    }));
    return { text: '', calls, ...finishedBy('tool-calls') };
  }
  return {
    prompts,
    specificationVersion: 'v3',
    provider: 'test',
    modelId: 'weather',
    supportedUrls: {},
    async doGenerate(options) {
      const { text, calls, ...end } = replyTo(options);
      return { content: [{ type: 'text', text }, ...calls], warnings: [], response: { timestamp: new Date() }, ...end };
    },
    async doStream(options) {
      const { text, calls, ...end } = replyTo(options);
      const textParts = ['text-start', 'text-delta', 'text-end'].map((type) => ({ type, id: '1', delta: text }));
      const chunks = [
        { type: 'response-metadata', timestamp: new Date() },
        ...textParts,
        ...calls,
        { type: 'finish', ...end },
      ];
      return { stream: simulateReadableStream({ chunks }) };
    },
  };
}

it.each([
  ['generateText', async (options) => (await generateText(options)).text],
  ['streamText', (options) => streamText(options).text],
])('repeats no model call and no tool call of %s in a replay', async (_, ask) => {
  const model = weatherModel();
  const lookedUp = [];
  const answers = [];
  async function execute({ city }) {
    lookedUp.push(city);
    if (city === 'Lima') throw new Error('No station');
    // The second call ends first.
    if (city === 'Oslo') await new Promise((resolve) => setTimeout(resolve, 20));
    return `${city} is mild`;
  }
  const tools = { weather: tool({ inputSchema: z.object({ city: z.string() }), execute }) };

  const agent = workflow('agent', async (run) => {
    answers.push(
      await ask({ model: run.model(), tools: run.tools(tools), prompt: 'Weather?', stopWhen: stepCountIs(5) }),
    );
    await run.sleep('replay', '1d');
  });
  const test = await WorkflowTest.start(agent, undefined, { model });
  await test.result();

  expect(answers[0].split(',').sort()).toEqual(['No station', 'Oslo is mild', 'Rome is mild']);
  expect(answers).toEqual([answers[0], answers[0]]);
  expect([model.prompts.length, lookedUp, test.run.usage.tokens]).toEqual([3, ['Oslo', 'Rome', 'Lima'], 330]);
});

it('never gives a changed prompt the reply to the old prompt', async () => {
  const doGenerate = async ({ prompt }) => ({ content: prompt[0].content, warnings: [], ...finishedBy('stop') });
  const echo = { ...weatherModel(), doGenerate };
  let prompt = 'old';
  const agent = workflow('agent', async (run) => {
    const { text } = await generateText({ model: run.model(echo), prompt });
    await run.sleep('replay', '1d');
    return text;
  });
  const test = await WorkflowTest.start(agent);
  prompt = 'new';
  expect(await test.result()).toBe('new');
});

it.each([
  [true, 3],
  [false, 1],
])('tries a failing model again only if its error says so (%s)', async (isRetryable, attempts) => {
  const doGenerate = () => Promise.reject(Object.assign(new Error('Refused'), { isRetryable }));
  const model = { ...weatherModel(), doGenerate };
  const test = await WorkflowTest.start(
    workflow('agent', (run) => generateText({ model: run.model(model), prompt: '?' })),
  );
  await expect(test.result()).rejects.toThrow('Refused');
  expect(test.trace).toHaveLength(attempts);
});
