import { readFileSync } from 'node:fs';
import { readRecord } from '../read-record.js';
import { findRecords } from '../find-records.js';
import { Source } from '../import-source.js';

const loadSample = (name) => JSON.parse(readFileSync(new URL(`${name}.sample.json`, import.meta.url), 'utf8'))[0];

function importRecord(record) {
  const source = Source.fromBytes('export.json', Buffer.from(JSON.stringify([record])));
  const { header, readMessages } = readRecord(source, [...findRecords(source)][0]);
  return { header, messages: [...readMessages()] };
}

it("takes the branch that ChatGPT was showing, with its tools' calls and without its thinking", () => {
  expect(importRecord(loadSample('chatgpt')).messages).toMatchObject([
    { role: 'user', text: '[File: file-1]\nWhen is high tide?' },
    { role: 'model', text: '', calls: [{ call: 'search', tool: 'web_run', input: '{"input":"tide table"}' }] },
    { role: 'tool', text: '06:00', call: 'search', tool: 'web_run' },
    { role: 'model', text: 'High tide is at six.', extra: '{"timestamp":1700000000250,"model":"gpt-4o"}' },
  ]);
  expect(importRecord({ ...loadSample('chatgpt'), current_node: 'dropped' }).messages.at(-1).text).toBe(
    "I don't know.",
  );
});

it('shows the files of a ChatGPT chat by name, and drops the markup of its citations', () => {
  const record = loadSample('chatgpt');
  const question = Object.values(record.mapping).find(({ message }) => message?.author.role === 'user').message;
  question.metadata.attachments = [{ id: 'file-1', name: 'harbour.png' }];
  record.mapping.answer.message.content.parts = ['At six. \uE200cite\uE202turn0search1\uE202turn0search2\uE201'];
  const { messages } = importRecord(record);
  expect([messages[0].text, messages.at(-1).text]).toEqual(['[File: harbour.png]\nWhen is high tide?', 'At six.']);
});

it("gives the times of Claude's messages in epoch milliseconds", () => {
  const record = loadSample('claude');
  record.chat_messages[0].created_at = '2023-11-14T22:13:20.250000Z';
  expect(JSON.parse(importRecord(record).messages[0].extra).timestamp).toBe(1_700_000_000_250);
});

it("takes Claude's latest branch, with its documents, and each call before its result", () => {
  const { messages } = importRecord(loadSample('claude'));
  expect(messages).toMatchObject([
    { role: 'user', text: 'When is high tide?', files: [{ path: 'port.txt', content: 'Dover' }] },
    { role: 'model', text: 'Let me look.', calls: [{ tool: 'web_search', input: '{"query":"tide table"}' }] },
    { role: 'tool', text: '06:00', call: messages[1].calls[0].call, failed: false },
    { role: 'model', text: 'High tide is at six.' },
  ]);
});

it('takes every message of a Claude export whose messages name no parents', () => {
  const record = loadSample('claude');
  for (const message of record.chat_messages) delete message.parent_message_uuid;
  expect(importRecord(record).messages[1].text).toBe("I don't know.");
});

it('takes the branch that Open WebUI was showing, in both of its formats', () => {
  const messages = [
    { role: 'user', text: 'When is high tide?', images: ['data:image/png;base64,iVBORw0KGgo='] },
    { role: 'model', text: 'High tide is at six.' },
  ];
  expect(importRecord(loadSample('open-webui'))).toMatchObject({ header: { tags: ['sea'], archived: true }, messages });
  expect(importRecord(loadSample('open-webui').chat)).toMatchObject({ header: { title: 'Tides' }, messages });
});

it("pairs the calls and results of OpenAI's chat API", () => {
  const call = { id: 'c1', type: 'function', function: { name: 'tides', arguments: '{"port": "Dover"}' } };
  const messages = [
    { role: 'assistant', content: null, tool_calls: [call] },
    { role: 'tool', tool_call_id: 'c1', content: '06:00' },
  ];
  expect(importRecord({ messages }).messages).toMatchObject([
    { role: 'model', calls: [{ call: 'c1', tool: 'tides', input: '{"port": "Dover"}' }] },
    { role: 'tool', call: 'c1', text: '06:00' },
  ]);
});

it('refuses a tree of messages that has a cycle', () => {
  const record = loadSample('chatgpt');
  record.mapping.root.parent = 'answer';
  expect(() => importRecord(record)).toThrow("each other's parents");
});
