import { expect, it } from '@jest/globals';
import { needsCheck, validateSettings, withFindings } from './validation.js';

const choice = { provider: 'openai', model: 'm' };
const offer = (worker, found) => ({ id: 'default', worker, checked: found && [{ id: 'now', ...found }] });
const verdict = (...offers) => withFindings(validateSettings(choice, offers), offers, 'now');

it('calls a provider usable only if every worker has reached it in this check', () => {
  expect(verdict(offer('a', {}), offer('b', { models: ['m'] }))).toMatchObject({ valid: true, models: ['m'] });
  expect(verdict(offer('a', {}), offer('b', { problem: 'off' }))).toMatchObject({ valid: false, problem: 'off' });
  expect(verdict(offer('a', {}), offer('b', { id: 'earlier' }))).toMatchObject({
    valid: false,
    problem: 'The worker b did not check the provider in time.',
  });
});

it('asks a provider only when the workers have its address and key', () => {
  const lacking = (...lacks) => [{ ...offer('a'), lacks }];
  expect(needsCheck({ provider: 'openai' }, lacking('openai:model'))).toBe(true);
  expect(needsCheck(choice, lacking('openai:OPENAI_PLATFORM_API_KEY'))).toBe(false);
  expect(needsCheck({ provider: 'echo' }, lacking())).toBe(false);
  expect(needsCheck(choice, [])).toBe(false);
});
