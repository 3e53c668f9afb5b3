// A worker for main.mjs. Its model is scripted, so that the example needs no key: leave `model` out to use your provider's.
import { Worker } from 'wakeline/worker';

function answer(prompt) {
  const [part] = prompt.at(-1).content;
  if (part.toolName === 'find_agents') {
    const [{ id: to }] = JSON.parse(part.output.value);
    return { toolName: 'send_message', input: { to, capability: 'minutes', text: 'Please note: we ship on Friday.' } };
  }
  if (part.toolName === 'send_message') return 'I have asked for help.';
  if (part.toolName === 'write_file') return `${part.output.value}.`;
  if (part.text.includes('has answered')) return 'The minutes are written.';
  if (part.text.includes('has sent you'))
    return { toolName: 'write_file', input: { path: 'minutes.md', content: 'We ship on Friday.\n' } };
  return { toolName: 'find_agents', input: { capability: 'minutes' } };
}

const model = {
  specificationVersion: 'v3',
  provider: 'example',
  modelId: 'scripted',
  supportedUrls: {},
  async doStream({ prompt }) {
    const reply = answer(prompt);
    const said =
      typeof reply === 'string'
        ? { type: 'text-delta', id: '0', delta: reply }
        : { type: 'tool-call', toolCallId: '0', toolName: reply.toolName, input: JSON.stringify(reply.input) };
    const usage = { inputTokens: {}, outputTokens: {} };
    const finish = { type: 'finish', finishReason: { unified: 'stop', raw: 'stop' }, usage };
    return { stream: ReadableStream.from([said, finish]) };
  },
};

const [pool, workspacesDir] = process.argv.slice(2);
const worker = new Worker({ pool, model, workspacesDir, logger: { info() {}, warn() {}, error: console.error } });
process.on('disconnect', () => worker.stop());
