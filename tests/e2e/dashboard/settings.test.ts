import { afterEach, expect, it } from '@jest/globals';
import { newDatabase, ProviderServer, startDev, until } from '@testing';
import { Client } from '@wakeline/sdk';
import { leave, Visit } from './visit.js';

let server = await ProviderServer.start('openai-compatible');
server.models = ['small:latest', 'large:latest'];
const env = { WAKELINE_DATABASE_URL: await newDatabase() };
let dev = await startDev({ env });
const client = new Client({ url: dev.url });

const status = (tab) => tab.page.getByRole('status', { name: 'Status of the provider' });
const choose = (tab, name, option) => tab.page.getByRole('combobox', { name }).selectOption(option);

afterEach(leave);

it('guides a new user with a local model server to a first reply', async () => {
  let tab = await Visit.begin(dev.url, 'settings');
  await tab.sees('no real model. For Ollama', status(tab));
  await choose(tab, 'Provider', 'openai-compatible');
  const hint = await status(tab).locator('pre').innerText();
  await tab.isSound();
  await leave();

  const [, command, ...args] = hint.replace('http://127.0.0.1:11434/v1', server.url).split(' ');
  expect(command).toBe('dev');
  await dev.child.kill('SIGTERM');
  dev = await startDev({ env, args, data: dev.data, port: Number(new URL(dev.url).port) });

  tab = await Visit.begin(dev.url, 'settings');
  await tab.button('Use small:latest').click();
  await tab.sees('1 worker can use openai-compatible', status(tab));
  await tab.button('Save').click();
  await tab.sees('The settings are saved');

  await tab.go('conversations');
  await tab.page.getByRole('textbox', { name: 'First message' }).fill('Hello');
  await tab.button('Send').click();
  await tab.sees('re: Hello');
  expect(server.requests).toMatchObject([{ model: 'small:latest' }]);
});

it('shows a provider as usable only while its server answers', async () => {
  const tab = await Visit.begin(dev.url, 'settings');
  await tab.sees('can use openai-compatible', status(tab));
  await tab.field('Model').fill('smal');
  expect(await status(tab).innerText()).not.toContain('can use');
  await tab.sees('does not list the model smal', status(tab));
  await tab.button('Discard').click();

  await server.close();
  await tab.sees(/could not be reached.*ECONNREFUSED/, status(tab));
  server = await ProviderServer.start('openai-compatible', Number(new URL(server.url).port));
  server.models = ['small:latest'];
  await tab.sees('can use openai-compatible', status(tab));
});

it('has a field for every setting', async () => {
  const tab = await Visit.begin(dev.url, 'settings?pool=every');
  await tab.sees('No worker serves this pool', status(tab));
  const choices = {
    Provider: 'bedrock',
    'Reasoning effort': 'high',
    'Takes images': 'No',
    'Embeddings from': 'openai',
  };
  for (const [label, option] of Object.entries(choices)) await choose(tab, label, option);
  const texts = {
    Model: ' m-1 ',
    'Region, for Bedrock': 'eu-west-1',
    'Temperature, 0 to 2': '0.5',
    'Tokens in a prompt': '100,000',
    'Tokens in a reply': '900',
    'Tokens for a conversation': '1',
    'Tokens a day, for an owner': '2',
    'Tokens an hour, for an owner': '3',
    "Warn at % of the hour's tokens": '4',
    'Messages in a chain of agents': '5',
    'Embedding model': 'e-1',
  };
  for (const [label, text] of Object.entries(texts)) await tab.field(label).fill(text);
  for (const label of ['Read files', 'Write files', 'Run programs']) await tab.field(label).click();
  await tab.button('Save').click();
  await tab.sees('The settings are saved');
  expect(await client.settings.get('every')).toEqual({
    ...{ id: 'every', revision: 1, provider: 'bedrock', model: 'm-1', region: 'eu-west-1' },
    ...{ reasoningEffort: 'high', temperature: 0.5, takesImages: false, contextTokens: 100_000, maxOutputTokens: 900 },
    ...{ conversationTokens: 1, ownerTokensPerDay: 2, rateLimit: 3, rateLimitWarningThreshold: 4, maxHops: 5 },
    ...{ embeddingProvider: 'openai', embeddingModel: 'e-1', autoRead: false, autoWrite: true, autoExecute: true },
  });
});

it('keeps what was typed through a change of provider, a refusal, another page and a reload', async () => {
  await client.settings.change('typed', { provider: 'gemini', model: 'g-1', contextTokens: 5000 });
  const tab = await Visit.begin(dev.url, 'settings?pool=typed');
  await choose(tab, 'Provider', 'anthropic');
  expect(await tab.field('Model').inputValue()).toBe('');
  await tab.field('Model').fill('typed-first');
  await choose(tab, 'Provider', 'openai');
  await tab.field('Tokens in a prompt').fill('12k');
  await tab.button('Save').click();
  await tab.sees('contextTokens');
  expect(tab.faults.splice(0)).toEqual([expect.stringContaining('status of 4')]);

  await tab.go('audit');
  await tab.go('settings?pool=typed');
  await tab.page.reload();
  await tab.sees('These changes are not saved yet');
  const values = [await tab.field('Model').inputValue(), await tab.field('Tokens in a prompt').inputValue()];
  expect(values).toEqual(['typed-first', '12k']);
  expect(await client.settings.get('typed')).toMatchObject({ provider: 'gemini', contextTokens: 5000 });
});

it("does not undo another admin's change through a field that was edited and then set back", async () => {
  await client.settings.change('shared', { maxHops: 3 });
  const tab = await Visit.begin(dev.url, 'settings?pool=shared');
  await tab.field('Messages in a chain of agents').fill('30');
  await tab.field('Messages in a chain of agents').fill('3');
  await tab.field('Tokens in a reply').fill('900');
  await client.settings.change('shared', { maxHops: 5 });
  await tab.button('Save').click();
  await tab.sees('The settings are saved');
  expect(await client.settings.get('shared')).toMatchObject({ maxHops: 5, maxOutputTokens: 900 });
});

it('shows what uses the disks, and sets a retention rule only after saying what it erases', async () => {
  await client.runs.start('old', { workflow: 'job' });
  await client.runs.cancel('old');
  await until(async () => (await client.retentions.preview('run', { keep: '1s' })).entities === 1);

  const tab = await Visit.begin(dev.url, 'settings');
  await tab.sees('run', tab.page.getByRole('group', { name: 'The log by kind' }));
  await tab.page.getByRole('textbox', { name: 'Keep after it has finished' }).fill('1s');
  await tab.button('Preview the rule').click();
  await tab.sees('That is up to 1 at once, with 2 events');
  expect((await client.retentions.list()).items).toEqual([]);

  await tab.button('Set the rule').click();
  await tab.sees('removed', tab.page.getByRole('group', { name: 'Retention rules' }));
  await until(async () => (await client.runs.list()).items.length === 0);
  await tab.isSound();
  await tab.button('Remove the rule for run').click();
  await tab.sees('There is no rule');
});

it("deletes a finished run from the run's page", async () => {
  await client.runs.start('unwanted', { workflow: 'job' });
  await client.runs.cancel('unwanted');
  const tab = await Visit.begin(dev.url, 'runs/unwanted');
  await tab.button('Delete').click();
  await tab.page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await until(async () => (await client.runs.list()).items.length === 0);
  await expect(client.runs.get('unwanted')).rejects.toMatchObject({ code: 'not_found' });
});
