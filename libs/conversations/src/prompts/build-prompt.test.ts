import fc from 'fast-check';
import { buildPrompt } from './build-prompt.js';

const history = (...rows) => rows.map(([role, text, turn], index) => ({ index, role, text, turn }));
const textsOf = ({ prompt }) => prompt.map(({ content }) => content[0].text);

it('puts each reply after its own message, and leaves out errors, blanks, later messages and replies that were retried', () => {
  const messages = history(
    ['user', 'a'],
    ['user', 'b'],
    ['model', 'half', 0],
    ['error', 'cut', 0],
    ['model', ' ', 1],
    ['model', 'A', 0],
    ['user', 'c'],
    ['user', 'd'],
  );
  expect(textsOf(buildPrompt(messages, 6, 1000))).toEqual(['a', 'A', 'b', 'c']);
  expect(textsOf(buildPrompt(messages, 0, 1000))).toEqual(['a']);
});

it('trims any history to its newest messages that fit, begins with the user, and reports how many it left out', () => {
  const lengths = fc.array(fc.integer({ min: 1, max: 600 }), { maxLength: 30, size: 'max' });
  const property = fc.property(lengths, fc.integer({ min: 1, max: 3000 }), (sizes, contextTokens) => {
    const messages = history(
      ...sizes.flatMap((size) => [
        ['user', 'u'.repeat(size)],
        ['model', 'm'.repeat(size)],
      ]),
      ['user', 'now'],
    );
    const built = buildPrompt(messages, messages.length - 1, contextTokens);
    expect(textsOf(built)).toEqual(messages.slice(built.trimmed).map(({ text }) => text));
    expect(built.prompt[0].role).toBe('user');
    expect(built.prompt.length === 1 || built.tokens <= contextTokens).toBe(true);
    const oneMore = buildPrompt(messages.slice(Math.max(0, built.trimmed - 2)), messages.length - 1, Infinity);
    expect(built.trimmed === 0 || oneMore.tokens > contextTokens).toBe(true);
  });
  fc.assert(property);
});

it('leaves out a message that the provider refused, unless it is being retried or has since been answered', () => {
  const messages = history(['user', 'refused'], ['error', 'no', 0], ['user', 'b'], ['model', 'A', 0]);
  messages[1].reason = 'MESSAGE_PROCESSING_FAILED';
  expect(textsOf(buildPrompt(messages.slice(0, 3), 2, 1000))).toEqual(['b']);
  expect(textsOf(buildPrompt(messages.slice(0, 3), 0, 1000))).toEqual(['refused']);
  expect(textsOf(buildPrompt(messages, 2, 1000))).toEqual(['refused', 'A', 'b']);
});

describe('an imported chat', () => {
  const replyWithCalls = (...ids) => ({
    role: 'model',
    text: '',
    calls: ids.map((call) => ({ call, tool: 'tides', input: '{}' })),
  });
  const result = (text, call) => ({ role: 'tool', text, call });

  /** The calls and the results of the prompt for a turn that follows these messages. */
  function toolParts(...imported) {
    const all = [{ role: 'user', text: 'When?' }, ...imported, { role: 'user', text: 'And now?' }];
    const messages = all.map((message, index) => ({ index, ...message }));
    const parts = buildPrompt(messages, messages.length - 1, 1000).prompt.flatMap(({ content }) => content);
    return ['tool-call', 'tool-result'].map((wanted) => parts.filter(({ type }) => type === wanted));
  }

  it("gives a result that names no tool its call's name", () => {
    const [, results] = toolParts(replyWithCalls('c1'), result('06:00', 'c1'));
    expect(results).toMatchObject([{ toolCallId: 'c1', toolName: 'tides', output: { value: '06:00' } }]);
  });

  it.each([
    [
      'the same id in every reply',
      [replyWithCalls('c0'), result('one', 'c0'), replyWithCalls('c0'), result('two', 'c0')],
    ],
    ['no ids', [replyWithCalls('unnamed', 'unnamed'), result('one'), result('two')]],
    ['results in another order', [replyWithCalls('a', 'b'), result('two', 'b'), result('one', 'a')]],
  ])('gives each call its own id and its own result, with %s', (_, imported) => {
    const [calls, results] = toolParts(...imported);
    const ids = calls.map(({ toolCallId }) => toolCallId);
    expect(new Set(ids).size).toBe(2);
    expect(results.map(({ toolCallId, output }) => [toolCallId, output.value])).toEqual([
      [ids[0], 'one'],
      [ids[1], 'two'],
    ]);
  });
});
