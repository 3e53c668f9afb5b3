// A worker whose skills are functions. Start Wakeline, and then: node worker.mjs
import { Client } from 'wakeline';
import { Worker } from 'wakeline/worker';

const worker = new Worker({
  pool: 'words',
  skills: {
    split: (text) => text.toLowerCase().match(/\p{L}+/gu) ?? [],
    count: (words) =>
      Object.fromEntries([...new Set(words)].map((word) => [word, words.filter((w) => w === word).length])),
  },
  hooks: { after: ({ step, status }) => console.log(`${step} ${status}`) },
  logger: { info() {}, warn: console.error, error: console.error },
});

const client = new Client();
const definition = {
  id: 'word-count',
  goal: 'Count the words of a text',
  steps: [
    { id: 'split', skill: 'split', input: '${{ context.text }}' },
    { id: 'count', skill: 'count', input: '${{ steps.split.output }}' },
  ],
};
await client.blueprints.publish(definition.id, { definition });

const id = `word-count-${Date.now()}`;
const context = { text: 'the log is the truth' };
const { position } = await client.runs.start(id, { blueprint: definition.id, pool: 'words', context });
for await (const { event } of client.follow({ kind: 'run', id, after: position }))
  if (event.type === 'wakeline.run.terminated.v1') break;

console.log((await client.runFiles(id))['execution_trace.yaml']);
await worker.stop();
await client.close();
