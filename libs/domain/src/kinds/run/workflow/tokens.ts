// A run's budget of tokens covers its children too. A child's tokens join its parent's usage only when the child ends,
// so the usage of a tree at work must be added up from its runs.
import { loadAllExisting, loadOrThrow, type DomainReader } from '../../../core/index.js';
import { RUN, type RunRecord } from '../state.js';

/** Answers the query `tokens`: the least that is left of the budgets of a run and of each run above it. */
export async function answerTokensLeft({ id }: { id: string }, reader: DomainReader): Promise<{ left: number }> {
  let run = await loadOrThrow(reader, RUN, id);
  let used = await tokensUsedBy(run, reader);
  let left = tokensLeftOf(run, used);

  while (run.flow.parent) {
    const parent = await loadOrThrow(reader, RUN, run.flow.parent.run);
    used += await tokensUsedBy(parent, reader, run.id);
    left = Math.min(left, tokensLeftOf(parent, used));
    run = parent;
  }
  return { left };
}

function tokensLeftOf({ budget }: RunRecord, used: number): number {
  return Math.max(0, (budget.tokens ?? Number.MAX_SAFE_INTEGER) - used);
}

/** The tokens of a run and of all its open children but `skippedChild`, which the caller has counted. */
async function tokensUsedBy(run: RunRecord, reader: DomainReader, skippedChild?: string): Promise<number> {
  const childIds = run.flow.waits.flatMap(({ child }) => (child && child.run !== skippedChild ? child.run : []));
  const children = await loadAllExisting(reader, RUN, childIds);
  const usedByChildren = await Promise.all(children.map((child) => tokensUsedBy(child, reader)));
  return usedByChildren.reduce((sum, tokens) => sum + tokens, run.usage.tokens);
}
