import { randomBytes } from 'node:crypto';
import { constants } from 'node:os';
import {
  Id,
  isError,
  ownPool,
  readChange,
  run,
  splitPrograms,
  unless,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { Blueprint, RunChange, RunSummary, Start } from '@wakeline/domain';
import { outputOf, readBlueprint, type Client } from '@wakeline/sdk';
import { OwnWorker } from '@wakeline/workflows';
import { connect } from '../api/connect.js';
import type { Shared } from '../flags.js';
import { note, printableLines, printJson } from '../output.js';
import { secretsFolder } from '../secrets/folder.js';
import { stopSignal } from '../signals.js';
import { folderFor, writeRunFiles } from './files.js';
import { Teller } from './teller.js';
import { checkUnfinished, howToResume, isRunOf, runCommand } from './unfinished.js';

const OWN_WORKER_ADVICE =
  "this command is the run's worker, so the flags of `wakeline dev` don't reach it; " +
  'for a local server, set WAKELINE_PROVIDER=openai-compatible, WAKELINE_MODEL and WAKELINE_OPENAI_URL in this shell';

export interface RunOptions extends Shared {
  id?: string;
  out?: string;
  debug?: boolean;
  ttlMs: number;
}

export async function runFile(path: string, input: object, options: RunOptions): Promise<void> {
  const { shared, programs } = splitPrograms(await readBlueprint(path));
  const id = validate(Id, options.id ?? newId(shared.id), '--id');
  const terms = validate(run.commands.start.input, { ...input, blueprint: shared.id, pool: ownPool(id) });
  const client = connect(options);
  if (options.out) await folderFor(id, options.out);
  if (options.id === undefined) await checkUnfinished(client, path, shared, terms);
  const teller = new Teller(id, options);
  const before = await begin(client, id, shared, terms, Object.keys(input).length > 0);
  if (before) teller.resumed(before);

  const signal = stopSignal();
  let hasEnded = Boolean(before?.outcome);
  if (!hasEnded) {
    const setup = { skills: programs, secretsDir: secretsFolder(), ttlMs: options.ttlMs, logger: teller.logger };
    const worker = new OwnWorker(id, client, setup, (why) => teller.held(why));
    try {
      for await (const { event } of client.follow({ kind: run.name, id, after: 0 }, { signal })) {
        const change = readChange(run.name, event) as RunChange;
        teller.tell(change, event, event.revision > (before?.revision ?? 0));
        worker.handleEvent(event);
        hasEnded = change.name === 'terminated';
        if (hasEnded) break;
      }
    } finally {
      // This comes first, since all that follows needs Wakeline, and its absence may be why the user gave up.
      if (!hasEnded) note(`run ${id} is unfinished; ${howToResume(path, id)}`);
      await worker.stop();
    }
  }
  await finish(client, id, path, options, signal);
}

function newId(blueprint: string): string {
  const time = new Date()
    .toISOString()
    .replace(/[-:]|\..*/g, '')
    .replace('T', '-');
  return `${blueprint.slice(0, 100)}-${time}-${randomBytes(2).toString('hex')}`;
}

/** Starts the run, or gives the one that has that id already. */
async function begin(
  client: Client,
  id: string,
  definition: Blueprint,
  terms: Start,
  hasOptions: boolean,
): Promise<RunSummary | undefined> {
  const known = await client.runs.get(id).catch(unless('not_found'));
  if (!known) {
    const { version } = await client.blueprints.publish(definition.id, { definition, local: true });
    return void (await client.runs.start(id, { ...terms, version }));
  }
  const { blueprint, pool } = known;
  const taken = (why: string): WakelineError =>
    new WakelineError('conflict', `There already is a run ${id}, ${why}`, { reason: 'exists' });
  if (pool !== terms.pool) throw taken(`for the workers of the pool ${pool}; use another --id`);
  if (!isRunOf(known, definition)) {
    const original = `\`wakeline blueprint definition ${blueprint.id} --version ${blueprint.version}\` shows that`;
    throw taken(`of a blueprint that differs from this file. ${original}. For a new run, use another --id`);
  }
  if (hasOptions)
    await client.runs.start(id, { ...terms, version: blueprint.version }).catch((error: unknown) => {
      throw isError(error, 'exists')
        ? taken('which was started with other options; give the same ones, or none')
        : error;
    });
  return known;
}

async function finish(
  client: Client,
  id: string,
  path: string,
  options: RunOptions,
  signal: AbortSignal,
): Promise<void> {
  const patience = signal.aborted ? { retryMs: 0 } : {};
  const [last] = (await client.runs.events(id, { newestFirst: true, limit: 1 }, patience)).items;
  const summary = await client.runs.get(id, { minPosition: last?.position }, patience);
  const { out } = await writeRunFiles(client, id, options.out, patience);
  // The next command won't know this one's position, and must find what it remembered.
  await client.memories.list({ limit: 1 }, { retryMs: 0 }).catch(() => undefined);
  const { outcome, error } = summary;
  const [attempt] = outcome === 'succeeded' ? (await client.runs.trace(id, { newestFirst: true, limit: 1 })).items : [];
  const output = attempt && outputOf(attempt);
  if (outcome !== 'succeeded')
    process.exitCode = outcome ? 1 : 128 + constants.signals[signal.reason as NodeJS.Signals];
  if (options.json) return printJson({ ...summary, output, out });

  const text = typeof output === 'string' ? output : output === undefined ? '' : JSON.stringify(output, null, 2);
  if (text)
    process.stdout.write((process.stdout.isTTY ? printableLines(text) : text) + (text.endsWith('\n') ? '' : '\n'));
  else if (attempt) note(`its last step, ${attempt.step}, gave no output`);
  if (outcome === 'failed' && error)
    note(`${error.step ? `step ${error.step}` : `phase ${error.phase}`}: ${error.message}`);
  if (error?.reason === 'missing' && error.message.includes('a model (')) note(OWN_WORKER_ADVICE);
  if (outcome) note(`run ${id} ${outcome === 'cancelled' ? 'was cancelled' : outcome}; its files are in ${out}`);
  else note(`its files so far are in ${out}`);
  if (outcome === 'failed' && error?.step)
    note(`to run it again from ${error.step}: \`${runCommand(path)} --from ${id}\``);
}
