import type { AgentRecord } from '../agent/state.js';
import { BOARD_LIMITS, type BoardNotice, type BoardRecord, type Bundle, type HeldItem } from './state.js';

const SHORT_HASH_CHARS = 12;

/**
 * The notices that a board shows, to ask for a person's attention. Besides the stored notices, these are notices about
 * a missing bundler and waiting bundles, which are derived from the state and so last only as long as their cause.
 */
export function noticesOf(board: BoardRecord, isBundleDue: boolean): BoardNotice[] {
  return [...missingBundlerNoticesOf(board, isBundleDue), ...board.notices, ...waitingNoticesOf(board)];
}

function missingBundlerNoticesOf({ id, lease, lastBundler, terms }: BoardRecord, isBundleDue: boolean): BoardNotice[] {
  const isBundlerNeeded = lastBundler?.fellSilent || isBundleDue;
  if (lease || !isBundlerNeeded) return [];

  const cause = lastBundler?.fellSilent
    ? `The bundler ${lastBundler.worker} fell silent, and lost the board at ${lastBundler.until}`
    : 'Work is due to be bundled, but no bundler has the board';
  const checkFlag = terms.forge === 'git' ? ' --check COMMAND' : '';
  const command = `wakeline bundle --board ${id}${checkFlag}`;
  return [{ key: 'bundler', kind: 'bundler', message: `${cause}. Nothing merges until one runs: \`${command}\`` }];
}

function waitingNoticesOf(board: BoardRecord): BoardNotice[] {
  const notices = board.bundles.flatMap((bundle): BoardNotice[] => {
    const waitsFor = describeWait(board, bundle);
    if (!waitsFor) return [];
    const pullRequest = bundle.pull ? ` (pull request #${bundle.pull})` : '';
    const message = `Bundle ${bundle.bundle}${pullRequest} waits for ${waitsFor}`;
    return [{ key: `waiting-${bundle.bundle}`, kind: 'waiting', message }];
  });

  const describeRest = (count: number): string => `${count} more bundles wait: \`wakeline board bundles ${board.id}\``;
  return limitNotices(notices, 'waiting', describeRest);
}

/** What a bundle waits for, as words that follow "waits for". Returns nothing if it waits only for the bundler. */
function describeWait({ id, terms }: BoardRecord, bundle: Bundle): string | undefined {
  const { waitsFor, waitReason, approved: approvedHead, head } = bundle;
  if (waitsFor === null || waitsFor === 'merge') return undefined;

  const isPlainGit = terms.forge === 'git';
  if (waitsFor === 'approval' && isPlainGit) {
    if (approvedHead === head || terms.approval === 'automatic') return undefined;
    const command = `\`wakeline board approve ${id} --bundle ${bundle.bundle}\``;
    if (!approvedHead) return command;
    return `${command}, as its changes differ from those approved at ${approvedHead.slice(0, SHORT_HASH_CHARS)}`;
  }

  const defaultReasons = {
    approval: 'approval',
    base: 'its base to pass the checks by itself',
    checks: isPlainGit ? 'a check, which `wakeline bundle` makes only with --check' : 'its checks',
    conflict: 'a person to resolve its conflict, or to close its pull request',
    forge: 'the forge to merge it',
  };
  return waitReason ?? defaultReasons[waitsFor];
}

/**
 * A notice for each held item whose agent has failed, or has stopped since it last worked on the item. A board's own
 * state doesn't know its agents' states, so the registry adds these notices when it answers a query.
 */
export function agentNotices(
  boardId: string,
  heldItems: readonly HeldItem[],
  agentsById: ReadonlyMap<string, Pick<AgentRecord, 'state' | 'updatedAt'>>,
): BoardNotice[] {
  const notices = heldItems.flatMap(({ item, agent: agentId, since }): BoardNotice[] => {
    const agent = agentsById.get(agentId);
    const isDown = agent?.state === 'failed' || (agent?.state === 'stopped' && agent.updatedAt > since);
    if (!isDown) return [];
    const message =
      `${agentId} holds ${item}, but has ${agent.state}. ` +
      `Start it again, or run \`wakeline board release ${boardId} --agent ${agentId}\``;
    return [{ key: `agent-${agentId}`, kind: 'agent', item, message }];
  });
  return limitNotices(notices, 'agent', (count) => `${count} more agents hold an item, but have failed or stopped`);
}

/** Every reply about a board has its notices, so their number must be limited. A last notice counts the rest. */
function limitNotices(
  notices: BoardNotice[],
  kind: BoardNotice['kind'],
  describeRest: (count: number) => string,
): BoardNotice[] {
  const restCount = notices.length - BOARD_LIMITS.notices;
  if (restCount <= 0) return notices;
  return [...notices.slice(0, BOARD_LIMITS.notices), { key: `more-${kind}`, kind, message: describeRest(restCount) }];
}
