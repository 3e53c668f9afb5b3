import {
  cutText,
  MEMORY_CHARS,
  messageOf,
  referencesIn,
  renderText,
  shorten,
  templatesOf,
  unless,
} from '@wakeline/domain';
import { VALUE_BYTES, WakelineError, type MemorySummary, type RunData } from '@wakeline/domain';
import { fromJson, runHistory } from '@wakeline/sdk';
import { sha256 } from '@wakeline/worker';
import type { Progress } from './progress.js';
import { scopesOf, type Scope, type Scopes, type Work } from './work.js';

const RECALLED = 10;
const MAX_KEYS = 64;
/** A search goes in a URL. */
const SEARCH_CHARS = 500;

type Recall = Pick<RunData<'loaded'>, 'memories' | 'inherits'>;

/** The memories that the blueprint names by key, those that bear on the goal, and the last run's working memory. */
export async function recall({ client, journal, progress, skills, model }: Work): Promise<Recall> {
  const { options, summary } = journal;
  const { agent, goal } = summary;
  const { steps, remember } = progress.blueprint;
  const references = referencesIn([steps, remember, skills.names.map((name) => templatesOf(skills.get(name)))]);
  const keys = new Set(references.flatMap(({ path: [root, key] }) => (root === 'memory' && key ? key : [])));
  const named = [...keys]
    .slice(0, MAX_KEYS)
    .map((key) => client.memories.list({ agent, key, limit: 1 }, options).catch(unless('validation')));
  const [any, last, ...keyed] = await Promise.all([
    // An embedding costs money, and is of no use to an agent that has no memories.
    model.embeds && client.memories.list({ agent, limit: 1 }, options),
    client.runs.list({ agent, complete: true, limit: 1 }, options),
    ...named,
  ]);
  const embedding = any && any.items.length > 0 ? await model.embed('embed:goal', goal, true) : undefined;
  const search = {
    search: cutText(goal, 0, SEARCH_CHARS),
    vector: embedding?.vector,
    embeddingModel: embedding?.model,
  };
  const found = await client.memories.list({ agent, ...search, current: true, limit: RECALLED }, options);
  const memories = [...keyed, found].flatMap((page) => page?.items ?? []).map(({ id }) => id);
  return { memories: [...new Set(memories)], inherits: last.items.find(({ persistent }) => persistent)?.id };
}

/** Reads what was recalled. A memory that has been forgotten since is left out. */
export async function bringIn({ client, journal }: Work, progress: Progress): Promise<Scopes> {
  const { memories = [], inherits } = progress.loaded ?? {};
  const read = (id: string): Promise<MemorySummary | undefined> =>
    client.memories.get(id, {}, journal.options).catch(unless('not_found'));
  let inherited = {};
  for await (const { change } of inherits ? runHistory(client, inherits, journal.options, 'terminated') : [])
    if (change.name === 'terminated') inherited = fromJson(change.data.working ?? '{}') as object;
  return scopesOf(
    progress,
    (await Promise.all(memories.map(read))).filter((memory) => memory !== undefined),
    inherited,
  );
}

/** Ids and texts follow from the run's events, so a worker that takes over adds only what is not there yet. */
export async function persist(work: Work, scope: Scope): Promise<string[]> {
  const { client, journal, progress, model } = work;
  const { id: run, agent, provenance, blueprint, lostWorkers } = journal.summary;
  const { options } = journal;
  // What can't be stored now will not be stored later either, and must not keep the run from ending.
  const warn =
    (what: string) =>
    async (error: unknown): Promise<undefined> => {
      if (options.signal.aborted) throw error;
      await journal.write('warn', { message: shorten(`${what}: ${messageOf(error)}`) });
    };
  const ids: string[] = [];
  for (const { name, key, text: textOf } of memoriesOf(work, scope)) {
    const id = `${run.slice(0, 100)}-${sha256(`${progress.start.id} ${name}`).slice(0, 12)}`;
    const store = async (): Promise<void> => {
      const whole = work.secrets.redact(textOf());
      const text = shorten(whole, MEMORY_CHARS);
      const stored =
        progress.answers.has(`embed:${id}`) && (await client.memories.get(id, {}, options).catch(unless('not_found')));
      const embedding =
        stored || lostWorkers > 1 || !text.trim() ? undefined : await model.embed(`embed:${id}`, text, false);
      const input = { agent, key, text, embedding, provenance: provenance ?? undefined };
      const cause = { correlationId: progress.start.correlationid, causationId: progress.start.id };
      await client.memories.remember(id, input, { ...options, ...printable(cause) }).catch(unless('conflict'));
      ids.push(id);
      if (text !== whole) throw new WakelineError('too_large', `only its first ${MEMORY_CHARS} characters are kept`);
    };
    await store().catch(warn(`The memory ${name}`));
  }
  await client.blueprints.record(blueprint.id, { run }, options).catch(warn("The blueprint's record of use"));
  return ids;
}

function memoriesOf({ journal, progress }: Work, scope: Scope): { name: string; key?: string; text: () => string }[] {
  const { id, goal, error } = journal.summary;
  const { summary = '', failed = [], lessons = [] } = progress.reflection ?? {};
  const account = [
    `Goal: ${goal}`,
    `The run ${id} ${error ? 'failed' : 'succeeded'}. ${summary}`,
    ...failed.slice(0, 5),
  ];
  const asked = Object.entries(error ? {} : (progress.blueprint.remember ?? {}));
  return [
    ...asked.map(([key, template]) => ({ name: key, key, text: () => renderText(template, scope) })),
    // One key for each goal, or a goal's many runs would crowd out all else that bears on it.
    { name: 'of the outcome', key: `outcome-${sha256(goal).slice(0, 12)}`, text: () => account.join('\n') },
    ...lessons.map((lesson, at) => ({ name: `of lesson ${at + 1}`, text: () => lesson })),
  ];
}

/** The working memory as JSON text. What doesn't fit is named, and left out. */
export function keepWorking({ working }: Scope): { working: string; dropped: string[] } {
  let chars = 0;
  const entries = Object.entries(working).map(([step, output]) => ({
    step,
    output,
    size: JSON.stringify([step, output]).length,
  }));
  const dropped = entries.sort((a, b) => a.size - b.size).filter(({ size }) => (chars += size) > VALUE_BYTES);
  const kept = entries.slice(0, entries.length - dropped.length).map(({ step, output }) => [step, output]);
  return { working: JSON.stringify(Object.fromEntries(kept)), dropped: dropped.map(({ step }) => step) };
}

/** A caller over NATS can give a correlation id that the SDK would not send. */
function printable<Ids extends Record<string, string | undefined>>(ids: Ids): Partial<Ids> {
  return Object.fromEntries(Object.entries(ids).filter(([, id]) => /^[ -~]+$/.test(id ?? ''))) as Partial<Ids>;
}
