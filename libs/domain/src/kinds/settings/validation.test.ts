import { expect, it } from '@jest/globals';
import { needsCheck, validateSettings, withFindings } from './validation.js';

const choice = { provider: 'openai', model: 'm' };
const offer = (worker, found) => ({ id: 'default', worker, checked: found && [{ id: 'now', ...found }] });
const validate = (...offers) => withFindings(validateSettings(choice, offers), offers, 'now');

it('reports a provider as usable only if every worker has reached it in this check', () => {
  expect(validate(offer('a', {}), offer('b', { models: ['m'] }))).toMatchObject({ valid: true, models: ['m'] });
  expect(validate(offer('a', {}), offer('b', { problem: 'off' }))).toMatchObject({ valid: false, problem: 'off' });
  expect(validate(offer('a', {}), offer('b', { id: 'earlier' }))).toMatchObject({
    valid: false,
    problem: 'The worker b did not check the provider in time.',
  });
});

it('checks a provider only when the workers have its address and key', () => {
  const lacking = (...lacks) => [{ ...offer('a'), lacks }];
  expect(needsCheck({ provider: 'openai' }, lacking('openai:model'))).toBe(true);
  expect(needsCheck(choice, lacking('openai:OPENAI_PLATFORM_API_KEY'))).toBe(false);
  expect(needsCheck({ provider: 'echo' }, lacking())).toBe(false);
  expect(needsCheck(choice, [])).toBe(false);
});
