// Git can't have both a branch `a` and a branch `a/b`. Agents push to `<agent>/<item>` and the bundler to
// `bundle/<items>`, so these checks refuse names whose branches could never be pushed.
import { WakelineError } from '@wakeline/domain';
import type { Clone } from '../git/clone.js';

const BUNDLE_PREFIX = 'bundle';

/** Throws if an agent's name is the bundler's prefix, or the name of a branch on the remote. */
export function checkAgentName(clone: Clone, agent: string): void {
  if (agent === BUNDLE_PREFIX) {
    throw nameClashError(`The branches ${BUNDLE_PREFIX}/… are the bundler's. Give the agent another name`);
  }
  if (clone.remoteBranches.has(agent)) throw agentNameClashError('origin', agent);
}

/** Throws if a branch on the remote leaves no room for the bundler's branches. */
export function checkBundlePrefixIsFree(clone: Clone): void {
  if (!clone.remoteBranches.has(BUNDLE_PREFIX)) return;
  throw nameClashError(
    `origin has a branch ${BUNDLE_PREFIX}, so git can't make ${BUNDLE_PREFIX}/<items>. Rename that branch`,
  );
}

/** `repository` names, for a person, the repository that has the clashing branch. */
export function agentNameClashError(repository: string, agent: string): WakelineError {
  return nameClashError(
    `${repository} has a branch ${agent}, so git can't make ${agent}/<item>. Give the agent another name`,
  );
}

function nameClashError(detail: string): WakelineError {
  return new WakelineError('conflict', detail, { reason: 'name_clash' });
}
