import {
  allStepsOf,
  sliceText,
  stepTemplatesOf,
  referencesIn,
  skillTemplatesOf,
  ignoreError,
  type MemorySummary,
  type RunData,
} from '@wakeline/domain';
import { parseStoredJson, readRunHistory } from '@wakeline/sdk';
import type { ClaimedRun } from '../claimed-run.js';
import type { RunProgress } from '../run-progress.js';
import { buildScopes, type Scopes } from '../scopes.js';

const MAX_MEMORIES_BY_SEARCH = 10;
const MAX_MEMORIES_BY_KEY = 64;
/** A search's text must fit in a URL. */
const MAX_SEARCH_CHARS = 500;

/**
 * Chooses what a new run remembers of its agent's earlier runs. `memories` has the ids of the memories that the
 * blueprint names by key, and of those that bear most on the goal. `inherits` is the id of the run whose working memory
 * this run begins with. The choice is made once, and is stored in the event `loaded`. `loadScopes` then reads the
 * texts.
 */
export async function selectMemories(run: ClaimedRun): Promise<Pick<RunData<'loaded'>, 'memories' | 'inherits'>> {
  const { client, journal, model } = run;
  const { callOptions } = journal;
  const { agent, goal } = journal.summary;

  // A reference may name a key that no memory can have, and such a query is refused as not valid.
  const queriesByKey = referencedMemoryKeys(run).map((key) =>
    client.memories.list({ agent, key, limit: 1 }, callOptions).catch(ignoreError('validation')),
  );
  // A run is `complete` once it has reached the phase `persisted`.
  const [anyMemory, lastCompleteRun, ...pagesByKey] = await Promise.all([
    model.hasEmbeddingModel ? client.memories.list({ agent, limit: 1 }, callOptions) : undefined,
    client.runs.list({ agent, complete: true, limit: 1 }, callOptions),
    ...queriesByKey,
  ]);

  // An embedding costs money, and is of no use to an agent that has no memories.
  const shouldEmbedGoal = anyMemory !== undefined && anyMemory.items.length > 0;
  const embedding = shouldEmbedGoal ? await model.embed('embed:goal', goal, { shouldRecordVector: true }) : undefined;
  const search = {
    agent,
    search: sliceText(goal, 0, MAX_SEARCH_CHARS),
    vector: embedding?.vector,
    embeddingModel: embedding?.model,
    // This leaves out any memory whose key has a later memory.
    current: true,
    limit: MAX_MEMORIES_BY_SEARCH,
  };
  const pageBySearch = await client.memories.list(search, callOptions);

  const memories = [...pagesByKey, pageBySearch].flatMap((page) => page?.items ?? []);
  return {
    memories: [...new Set(memories.map(({ id }) => id))],
    inherits: lastCompleteRun.items.find(({ persistent }) => persistent)?.id,
  };
}

/**
 * Reads the memories and the working memory that `selectMemories` chose, and builds the values for references. A memory
 * that has been forgotten since then is left out. `progress` is that of this run, or of the run that it was started
 * from.
 */
export async function loadScopes(run: ClaimedRun, progress: RunProgress): Promise<Scopes> {
  const { memories: memoryIds = [], inherits: inheritedRunId } = progress.loaded ?? {};
  const workingMemory = inheritedRunId ? await readWorkingMemory(run, inheritedRunId) : {};

  const readMemory = (id: string): Promise<MemorySummary | undefined> =>
    run.client.memories.get(id, {}, run.journal.callOptions).catch(ignoreError('not_found'));
  const memories = await Promise.all(memoryIds.map(readMemory));
  const unforgotten = memories.filter((memory) => memory !== undefined);
  return buildScopes(progress, unforgotten, workingMemory);
}

/** Each KEY of a `${{ memory.KEY }}` in the blueprint or in its skills. */
function referencedMemoryKeys({ progress, skills }: ClaimedRun): string[] {
  const { blueprint } = progress;
  const stepTemplates = allStepsOf(blueprint).map(stepTemplatesOf);
  const skillTemplates = skills.names.map((name) => skillTemplatesOf(skills.get(name)));

  const keys = new Set<string>();
  for (const { path } of referencesIn([stepTemplates, blueprint.remember, skillTemplates])) {
    const [root, key] = path;
    if (root === 'memory' && key) keys.add(key);
  }
  return [...keys].slice(0, MAX_MEMORIES_BY_KEY);
}

/** A persistent run leaves its working memory in its last event. */
async function readWorkingMemory({ client, journal, logger }: ClaimedRun, runId: string): Promise<object> {
  for await (const { change } of readRunHistory(client, runId, journal.callOptions, { name: 'terminated' })) {
    if (change.name === 'terminated') return parseStoredJson(change.data.working ?? '{}') as object;
  }
  logger.warn({ run: journal.summary.id, inherits: runId }, 'a run has no working memory, since its source is deleted');
  return {};
}
