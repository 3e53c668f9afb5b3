import { truncatedPromptWarningOf } from './truncated-prompt.js';

const promptOf = (text) => [{ role: 'user', content: [{ type: 'text', text }] }];
const PROSE = 'The boat left the harbour at dawn. '.repeat(1200);

it('warns when the server reports fewer input tokens than the prompt can have', () => {
  expect(truncatedPromptWarningOf(promptOf(PROSE), 4096)).toMatch(
    /only 4096 tokens .* at least 6000.*OLLAMA_CONTEXT_LENGTH/,
  );
});

it.each([
  ['the whole prompt', PROSE, 9600],
  ['no count', PROSE, undefined],
  ['a count of 0', PROSE, 0],
  ['a short prompt', PROSE.slice(0, 5000), 11],
  ['text of two bytes a letter', 'Лодка вышла из гавани на рассвете. '.repeat(1200), 11_000],
  ['long runs of one character', `${' '.repeat(80)}x\n`.repeat(1000), 3000],
])('does not warn for %s', (_, text, inputTokens) => {
  expect(truncatedPromptWarningOf(promptOf(text), inputTokens)).toBeUndefined();
});
