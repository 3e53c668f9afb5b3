// The fixture for tests of turns. Importing it starts a `wakeline dev` for the test file, and `host` adds workers to
// that.
import type { ConversationSummary } from '@wakeline/domain';
import { Worker, type WorkerOptions } from '../../../apps/worker/src/package.js';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';
import { awkwardText } from '../../support/arbitraries.js';
import { begin, OwnModel, startDev, tempDir, until } from '../../support/index.js';

type LogLine = Record<string, unknown>;

export interface Hosted {
  worker: Worker;
  model: OwnModel;
  pool: string;
  /** All that the worker has logged. */
  lines: LogLine[];
  /** Waits until the worker has logged this message about the conversation `id`. */
  logged(msg: string, id: string): Promise<LogLine>;
  /** Creates a conversation in the worker's pool, and returns its id. */
  begin(input?: object): Promise<string>;
}

export const dev = await startDev();
export const client = new Client({ url: dev.url });
const workers: Worker[] = [];
let poolCount = 0;

/** Starts a worker in this process, with an `OwnModel`. It has a pool of its own unless the options name one. */
export async function host({ pool = `p${++poolCount}`, ...options }: WorkerOptions = {}): Promise<Hosted> {
  const model = new OwnModel();
  const lines: LogLine[] = [];
  const log = (level: string) => (fields: object, msg: string) => void lines.push({ level, msg, ...fields });
  const logger = { info: log('info'), warn: log('warn'), error: log('error') };
  const worker = new Worker({ url: dev.natsUrl, env: {}, graceMs: 0, model, logger, pool, ...options });
  workers.push(worker);
  await until(() => !worker.status().unready);
  return {
    worker,
    model,
    lines,
    pool,
    logged: (msg, id) => until(() => lines.find((line) => line.msg === msg && line.conversation === id)),
    begin: (input) => begin(client, { pool, ...input }),
  };
}

export async function stopWorkers(): Promise<void> {
  await Promise.all(workers.splice(0).map((worker) => worker.stop()));
}

/** Checks a property. Each run is several turns on real servers, so there are few runs, and a failure is not shrunk. */
export function check<T>(property: fc.IAsyncProperty<T>, numRuns = 5): Promise<void> {
  return fc.assert(property, { numRuns, endOnFailure: true });
}

/** Generates lists of up to `maxLength` awkward texts. */
export function texts(maxLength: number): fc.Arbitrary<string[]> {
  return fc.array(awkwardText(40), { minLength: 1, maxLength });
}

/** How many times a conversation's agent has started. */
export async function starts(id: string): Promise<number> {
  const { items } = await client.agents.events(`conversation-${id}`);
  return items.filter(({ event }) => event.data.to === 'running').length;
}

/** A message that makes the model of a `commanded` worker call these tools, and then repeat their results. */
export function calling(...calls: [tool: string, input: unknown][]): string {
  return `do ${JSON.stringify(calls)}`;
}

/**
 * Starts a worker with workspaces, whose model obeys the messages of `calling`, from a person or from another agent.
 */
export async function commanded(options: WorkerOptions = {}): Promise<Hosted & { workspacesDir: string }> {
  const workspacesDir = options.workspacesDir ?? tempDir();
  const hosted = await host({ ...options, workspacesDir });
  hosted.model.script = (last) => {
    // An agent message is a line of introduction, and then its text as a JSON string.
    const text = last.startsWith('The agent') ? (JSON.parse(last.slice(last.indexOf('\n'))) as string) : last;
    return text.startsWith('do ') ? (JSON.parse(text.slice(3)) as [string, unknown][]) : `re: ${text}`;
  };
  return { ...hosted, workspacesDir };
}

/** Waits until the conversation is in the state. */
export function inState(id: string, state: string): Promise<ConversationSummary> {
  return until(() => client.conversations.get(id).then((found) => (found.state === state ? found : undefined)));
}
