import { readFileSync } from 'node:fs';
import { readRecord } from '../record.js';
import { findRecords } from '../records.js';
import { Source } from '../source.js';

const sample = (name) => JSON.parse(readFileSync(new URL(`${name}.sample.json`, import.meta.url), 'utf8'))[0];

function read(given) {
  const source = Source.of('export.json', Buffer.from(JSON.stringify([given])));
  const { head, messages } = readRecord(source, [...findRecords(source)][0]);
  return { head, messages: [...messages()] };
}

it("takes the branch that ChatGPT was showing, with its tools' calls and without its thinking", () => {
  expect(read(sample('chatgpt')).messages).toMatchObject([
    { role: 'user', text: '[File: file-1]\nWhen is high tide?' },
    { role: 'model', text: '', calls: [{ call: 'search', tool: 'web_run', input: '{"input":"tide table"}' }] },
    { role: 'tool', text: '06:00', call: 'search', tool: 'web_run' },
    { role: 'model', text: 'High tide is at six.', extra: '{"timestamp":1700000000250,"model":"gpt-4o"}' },
  ]);
  expect(read({ ...sample('chatgpt'), current_node: 'dropped' }).messages.at(-1).text).toBe("I don't know.");
});

it("names the files of a chat of ChatGPT, and drops its citations' markup", () => {
  const given = sample('chatgpt');
  const question = Object.values(given.mapping).find(({ message }) => message?.author.role === 'user').message;
  question.metadata.attachments = [{ id: 'file-1', name: 'harbour.png' }];
  given.mapping.answer.message.content.parts = ['At six. \uE200cite\uE202turn0search1\uE202turn0search2\uE201'];
  const { messages } = read(given);
  expect([messages[0].text, messages.at(-1).text]).toEqual(['[File: harbour.png]\nWhen is high tide?', 'At six.']);
});

it("gives the times of Claude's messages in epoch milliseconds", () => {
  const given = sample('claude');
  given.chat_messages[0].created_at = '2023-11-14T22:13:20.250000Z';
  expect(JSON.parse(read(given).messages[0].extra).timestamp).toBe(1_700_000_000_250);
});

it("takes Claude's latest branch, with its documents, and each call before its result", () => {
  const { messages } = read(sample('claude'));
  expect(messages).toMatchObject([
    { role: 'user', text: 'When is high tide?', files: [{ path: 'port.txt', content: 'Dover' }] },
    { role: 'model', text: 'Let me look.', calls: [{ tool: 'web_search', input: '{"query":"tide table"}' }] },
    { role: 'tool', text: '06:00', call: messages[1].calls[0].call, failed: false },
    { role: 'model', text: 'High tide is at six.' },
  ]);
});

it('takes every message of an export of Claude that names no parents', () => {
  const given = sample('claude');
  for (const message of given.chat_messages) delete message.parent_message_uuid;
  expect(read(given).messages[1].text).toBe("I don't know.");
});

it('takes the branch that Open WebUI was showing, in both of its formats', () => {
  const messages = [
    { role: 'user', text: 'When is high tide?', images: ['data:image/png;base64,iVBORw0KGgo='] },
    { role: 'model', text: 'High tide is at six.' },
  ];
  expect(read(sample('open-webui'))).toMatchObject({ head: { tags: ['sea'], archived: true }, messages });
  expect(read(sample('open-webui').chat)).toMatchObject({ head: { title: 'Tides' }, messages });
});

it("pairs the calls and results of OpenAI's chat API", () => {
  const call = { id: 'c1', type: 'function', function: { name: 'tides', arguments: '{"port": "Dover"}' } };
  const messages = [
    { role: 'assistant', content: null, tool_calls: [call] },
    { role: 'tool', tool_call_id: 'c1', content: '06:00' },
  ];
  expect(read({ messages }).messages).toMatchObject([
    { role: 'model', calls: [{ call: 'c1', tool: 'tides', input: '{"port": "Dover"}' }] },
    { role: 'tool', call: 'c1', text: '06:00' },
  ]);
});

it('refuses a tree that has no root', () => {
  const given = sample('chatgpt');
  given.mapping.root.parent = 'answer';
  expect(() => read(given)).toThrow("each other's parents");
});
