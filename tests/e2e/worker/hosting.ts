import type { ConversationSummary } from '@wakeline/domain';
import { Worker, type WorkerOptions } from '../../../apps/worker/src/package.js';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';
import { awkwardText } from '../../support/arbitraries.js';
import { begin, OwnModel, startDev, tempDir, until } from '../../support/index.js';

type Line = Record<string, unknown>;

export interface Hosted {
  worker: Worker;
  model: OwnModel;
  pool: string;
  lines: Line[];
  logged(msg: string, id: string): Promise<Line>;
  begin(input?: object): Promise<string>;
}

export const dev = await startDev();
export const client = new Client({ url: dev.url });
const workers: Worker[] = [];
let pools = 0;

/** A worker in this process with a model of its own, in a pool of its own unless told. */
export async function host({ pool = `p${++pools}`, ...options }: WorkerOptions = {}): Promise<Hosted> {
  const [model, lines] = [new OwnModel(), [] as Line[]];
  const log = (level: string) => (fields: object, msg: string) => void lines.push({ level, msg, ...fields });
  const logger = { info: log('info'), warn: log('warn'), error: log('error') };
  const worker = new Worker({ url: dev.natsUrl, env: {}, graceMs: 0, model, logger, pool, ...options });
  workers.push(worker);
  await until(() => !worker.status().unready);
  return {
    ...{ worker, model, lines, pool },
    logged: (msg, id) => until(() => lines.find((line) => line.msg === msg && line.conversation === id)),
    begin: (input) => begin(client, { pool, ...input }),
  };
}

export async function stopWorkers(): Promise<void> {
  await Promise.all(workers.splice(0).map((worker) => worker.stop()));
}

/** Each run is several turns on real servers, so there are few, and a failure is not shrunk. */
export function check<T>(property: fc.IAsyncProperty<T>, numRuns = 5): Promise<void> {
  return fc.assert(property, { numRuns, endOnFailure: true });
}

export function texts(maxLength: number): fc.Arbitrary<string[]> {
  return fc.array(awkwardText(40), { minLength: 1, maxLength });
}

/** How many agents a conversation has had. */
export async function starts(id: string): Promise<number> {
  const { items } = await client.agents.events(`conversation-${id}`);
  return items.filter(({ event }) => event.data.to === 'running').length;
}

/** A message that has `commanded` make these calls, and then say what they gave. */
export function calling(...calls: [tool: string, input: unknown][]): string {
  return `do ${JSON.stringify(calls)}`;
}

/** A worker with workspaces, whose model obeys `calling`, from a person or from another agent. */
export async function commanded(options: WorkerOptions = {}): Promise<Hosted & { workspacesDir: string }> {
  const workspacesDir = options.workspacesDir ?? tempDir();
  const hosted = await host({ ...options, workspacesDir });
  hosted.model.script = (last) => {
    const text = last.startsWith('The agent') ? (JSON.parse(last.slice(last.indexOf('\n'))) as string) : last;
    return text.startsWith('do ') ? (JSON.parse(text.slice(3)) as [string, unknown][]) : `re: ${text}`;
  };
  return { ...hosted, workspacesDir };
}

export function inState(id: string, state: string): Promise<ConversationSummary> {
  return until(() => client.conversations.get(id).then((found) => (found.state === state ? found : undefined)));
}
