// The items of a step that has `forEach`, and the result of the whole loop.
import { formatCount, referencesIn, renderTemplate, stepTemplatesOf, stringifyWithLiterals } from '@wakeline/domain';
import type { Step, TemplateScope } from '@wakeline/domain';
import type { AttemptResult } from '../../engine/attempt.js';
import { RunFailure } from '../../engine/run-failure.js';
import type { ClaimedRun } from '../claimed-run.js';
import { extendScopes, memoryPlaceholderOf, renderInBothScopes } from '../scopes.js';
import { serializeAsJson } from './serialize-output.js';
import type { Task } from './task.js';

/** @limit runs The items of a step's `forEach`. */
const MAX_LOOP_ITEMS = 10_000;

/** Whether the task is a whole loop, and not one of its items. */
export function isLoop({ step, item }: Task): boolean {
  return step.forEach !== undefined && item === undefined;
}

export function itemTasksOf({ progress }: ClaimedRun, task: Task): Task[] {
  const { real, recorded } = renderInBothScopes(task.scopes, (scope) => renderItems(task.step, scope));
  // A memory may be forgotten while the loop waits. The other memories keep their places, or one would be passed over.
  const recalled: unknown[] = progress.loaded?.memories.map(memoryPlaceholderOf) ?? [];
  const isOverMemories = isLoopOverMemories(task.step);

  return real.map((value, index) => {
    const item = isOverMemories ? recalled.indexOf(recorded[index]) : index;
    const scopes = extendScopes(task.scopes, 'item', { real: value, recorded: recorded[index] });
    return { ...task, item, name: itemNameOf(task.step, item), scopes };
  });
}

function isLoopOverMemories({ forEach }: Step): boolean {
  return typeof forEach === 'string' && referencesIn(forEach)[0]?.path.join('.') === 'memories';
}

export function itemNameOf({ id }: Step, item: number): string {
  return `${id}#${item + 1}`;
}

export function renderItems({ forEach }: Step, scope: TemplateScope): unknown[] {
  const items = renderTemplate(forEach, scope);
  if (!Array.isArray(items)) {
    const advice = 'If the list is the output of a program or a prompt, give that skill output: json';
    throw new RunFailure('bad_input', `Its forEach must be a list. ${advice}`);
  }
  if (items.length > MAX_LOOP_ITEMS) {
    throw new RunFailure('bad_input', `Its forEach has ${items.length} items, and may have ${MAX_LOOP_ITEMS}`);
  }
  return items;
}

/** Such a condition chooses among a loop's items. Any other condition decides about the whole loop. */
export function hasConditionOnItem(step: Step): boolean {
  return referencesIn(stepTemplatesOf(step).if).some(({ path }) => path[0] === 'item');
}

/** The output is a list of the items' outputs, with null for an item that was skipped or has failed. */
export function loopResultOf({ progress, secrets }: ClaimedRun, items: Task[]): AttemptResult {
  const results = items.map(({ name }) => progress.itemResults.get(name));
  const outputs = results.map((result) => (result?.status === 'succeeded' ? result.output : null));
  const output = serializeAsJson(outputs, secrets, stringifyWithLiterals);

  const failedCount = results.filter((result) => result?.status === 'failed').length;
  if (failedCount > 0) {
    const message = `${failedCount} of ${formatCount(items.length, 'item')} failed`;
    return { ...output, error: { reason: 'skill_failed', message } };
  }
  const reads = [...new Set(results.flatMap((result) => result?.reads ?? []))];
  return { ...output, reads: reads.length > 0 ? reads : undefined };
}
