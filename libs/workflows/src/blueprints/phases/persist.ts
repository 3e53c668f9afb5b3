import { MAX_MEMORY_CHARS, messageOf, renderText, shorten, ignoreError, MAX_STEP_VALUE_BYTES } from '@wakeline/domain';
import { stringifyWithLiterals, WorkflowJson } from '@wakeline/domain';
import type { CommandOptions } from '@wakeline/sdk';
import { sha256 } from '@wakeline/worker';
import type { ClaimedRun } from '../claimed-run.js';
import type { Scope } from '../scopes.js';

const MAX_RUN_ID_CHARS_IN_MEMORY_ID = 100;
const SHORT_HASH_CHARS = 12;
const MAX_FAILURES_IN_OUTCOME = 5;
const PRINTABLE_ASCII = /^[ -~]+$/;

/** A memory that a run is about to store. */
interface NewMemory {
  /** Completes "The memory …" in a warning. It is also part of what the memory's id is derived from. */
  name: string;
  key?: string;
  /** This may throw, if the text has a reference with no value. */
  renderText: () => string;
}

/**
 * Stores what a finished run leaves for later runs: its agent's new memories, and the blueprint's record of this use.
 * Returns the ids of the memories. Their ids and texts follow from the run's events, so a worker that takes over adds
 * only the memories that are not stored yet.
 */
export async function persistRun(run: ClaimedRun, scope: Scope): Promise<string[]> {
  const { client, journal, progress, secrets } = run;
  const { id: runId, lostWorkers } = journal.summary;
  // If workers keep being lost here, the call to the embedding model may be the cause.
  const mayEmbed = lostWorkers <= 1;

  const storedIds: string[] = [];
  for (const memory of listNewMemories(run, scope)) {
    // The first event's id keeps different runs' memories apart, even if the runs' ids are cut to the same text.
    const suffix = shortHash(`${progress.firstEvent.id} ${memory.name}`);
    const id = `${runId.slice(0, MAX_RUN_ID_CHARS_IN_MEMORY_ID)}-${suffix}`;

    await warnOnError(run, `The memory ${memory.name}`, async () => {
      const fullText = secrets.redact(memory.renderText());
      const text = shorten(fullText, MAX_MEMORY_CHARS);
      await storeMemory(run, { id, key: memory.key, text }, { mayEmbed });
      storedIds.push(id);
      // The memory is stored by now, so this error only adds a warning.
      if (text !== fullText) throw new Error(`only its first ${MAX_MEMORY_CHARS} characters are kept`);
    });
  }

  await warnOnError(run, "The blueprint's record of use", () =>
    client.blueprints.record(run.progress.blueprint.id, { run: runId }, journal.callOptions),
  );
  return storedIds;
}

/** The output of a run that has succeeded is that of the plan's last step which was not skipped, as JSON text. */
export async function serializeRunOutput({ journal, progress }: ClaimedRun): Promise<string | undefined> {
  const { error, parent } = journal.summary;
  const results = progress.plan.map(({ id }) => progress.resultsAsTyped[id]);
  const lastResult = results.findLast((result) => result?.status !== 'skipped');
  if (error || !lastResult) return undefined;

  const json = stringifyWithLiterals(lastResult.output);
  if (WorkflowJson.safeParse(json).success) return json;
  // The trace has the output all the same, but a parent can't read that.
  if (parent) await journal.write('warn', { message: 'Its output is too large for its parent, which gets none' });
  return undefined;
}

/**
 * Returns a persistent run's working memory as JSON text, for the agent's next run. If it is too large, the largest
 * outputs are left out, and a warning names their steps.
 */
export async function serializeWorkingMemory({ journal }: ClaimedRun, { working }: Scope): Promise<string> {
  const smallestFirst = Object.entries(working)
    .map((entry) => ({ entry, bytes: Buffer.byteLength(JSON.stringify(entry)) }))
    .sort((a, b) => a.bytes - b.bytes);

  const keptEntries: [step: string, output: unknown][] = [];
  const droppedSteps: string[] = [];
  let totalBytes = 0;
  for (const { entry, bytes } of smallestFirst) {
    totalBytes += bytes;
    if (totalBytes <= MAX_STEP_VALUE_BYTES) keptEntries.push(entry);
    else droppedSteps.push(entry[0]);
  }

  const json = JSON.stringify(Object.fromEntries(keptEntries));
  if (droppedSteps.length > 0) {
    await journal.write('warn', { message: shorten(`Its working memory has no room for ${droppedSteps.join(', ')}`) });
  }
  return json;
}

/**
 * The new memories are what the blueprint's `remember` names (if the run succeeded), the run's outcome, and the lessons
 * of a model's judgement.
 */
function listNewMemories({ journal, progress }: ClaimedRun, scope: Scope): NewMemory[] {
  const { id, goal, error } = journal.summary;
  const { summary = '', failed = [], lessons = [] } = progress.reflection ?? {};

  const templatesByKey = error ? {} : (progress.blueprint.remember ?? {});
  const fromBlueprint = Object.entries(templatesByKey).map(([key, template]) => ({
    name: key,
    key,
    renderText: () => renderText(template, scope),
  }));

  const outcomeLines = [
    `Goal: ${goal}`,
    `The run ${id} ${error ? 'failed' : 'succeeded'}. ${summary}`,
    ...failed.slice(0, MAX_FAILURES_IN_OUTCOME),
  ];
  // Only the latest memory of a key is recalled. Without one key for each goal, the outcomes of a goal's many runs
  // would crowd out every other memory that bears on that goal.
  const outcome = {
    name: 'of the outcome',
    key: `outcome-${shortHash(goal)}`,
    renderText: () => outcomeLines.join('\n'),
  };

  const fromLessons = lessons.map((lesson, index) => ({ name: `of lesson ${index + 1}`, renderText: () => lesson }));
  return [...fromBlueprint, outcome, ...fromLessons];
}

async function storeMemory(
  { client, journal, progress, model }: ClaimedRun,
  { id, key, text }: { id: string; key: string | undefined; text: string },
  { mayEmbed }: { mayEmbed: boolean },
): Promise<void> {
  const { callOptions } = journal;
  const { agent, provenance } = journal.summary;

  // The run's history has only the fact of an embedding, and not its vector. So after a takeover the text is embedded
  // again, unless the earlier worker also got as far as storing the memory.
  const embeddingKey = `embed:${id}`;
  const wasEmbedded = progress.modelResponses.has(embeddingKey);
  const storedMemory = wasEmbedded
    ? await client.memories.get(id, {}, callOptions).catch(ignoreError('not_found'))
    : undefined;
  const shouldEmbed = mayEmbed && !storedMemory && text.trim() !== '';
  const embedding = shouldEmbed ? await model.embed(embeddingKey, text, { shouldRecordVector: false }) : undefined;

  const input = { agent, key, text, embedding, provenance: provenance ?? undefined };
  const options: CommandOptions = {
    ...callOptions,
    correlationId: ifPrintable(progress.firstEvent.correlationid),
    causationId: ifPrintable(progress.firstEvent.id),
  };
  // A conflict means that an earlier worker has stored this memory.
  await client.memories.remember(id, input, options).catch(ignoreError('conflict'));
}

/** Outages are retried, so an error here is one that would come again. It must not keep the run from ending. */
async function warnOnError({ journal }: ClaimedRun, subject: string, work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (journal.callOptions.signal.aborted) throw error;
    await journal.write('warn', { message: shorten(`${subject}: ${messageOf(error)}`) });
  }
}

/** A caller over NATS can start a run with a correlation id that the SDK would refuse to send. */
function ifPrintable(id: string | undefined): string | undefined {
  return id !== undefined && PRINTABLE_ASCII.test(id) ? id : undefined;
}

function shortHash(text: string): string {
  return sha256(text).slice(0, SHORT_HASH_CHARS);
}
