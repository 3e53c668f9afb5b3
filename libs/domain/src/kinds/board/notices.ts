import type { AgentRecord } from '../agent/state.js';
import { BOARD_LIMITS, type BoardNotice, type BoardRecord, type Bundle, type HeldItem } from './state.js';

/** The stored notices, and those that follow from the board's state and so last as long as their cause. */
export function noticesOf(board: BoardRecord, isBundleDue: boolean): BoardNotice[] {
  return [...bundlerNotices(board, isBundleDue), ...board.notices, ...waitingNotices(board)];
}

function bundlerNotices({ id, lease, lastBundler, terms }: BoardRecord, isBundleDue: boolean): BoardNotice[] {
  if (lease || !(lastBundler?.fellSilent || isBundleDue)) return [];
  const cause = lastBundler?.fellSilent
    ? `The bundler ${lastBundler.worker} fell silent, and lost the board at ${lastBundler.until}`
    : 'Work is due to be bundled, but no bundler has the board';
  const command = `wakeline bundle --board ${id}${terms.forge === 'git' ? ' --check COMMAND' : ''}`;
  return [{ key: 'bundler', kind: 'bundler', message: `${cause}. Nothing merges until one runs: \`${command}\`` }];
}

function waitingNotices(board: BoardRecord): BoardNotice[] {
  const notices = board.bundles.flatMap((bundle): BoardNotice[] => {
    const awaited = awaitedBy(board, bundle);
    if (!awaited) return [];
    const pull = bundle.pull ? ` (pull request #${bundle.pull})` : '';
    const message = `Bundle ${bundle.bundle}${pull} waits for ${awaited}`;
    return [{ key: `waiting-${bundle.bundle}`, kind: 'waiting', message }];
  });
  return limited(notices, 'waiting', (count) => `${count} more bundles wait: \`wakeline board bundles ${board.id}\``);
}

/** What a bundle waits for, as the end of a sentence. It is undefined while the next move is the bundler's. */
function awaitedBy({ id, terms }: BoardRecord, bundle: Bundle): string | undefined {
  const { waitsFor, waitReason, approved, head } = bundle;
  const isPlainGit = terms.forge === 'git';
  if (waitsFor === null || waitsFor === 'merge') return undefined;
  if (waitsFor === 'approval' && isPlainGit) {
    if (approved === head || terms.approval === 'automatic') return undefined;
    const command = `\`wakeline board approve ${id} --bundle ${bundle.bundle}\``;
    return approved ? `${command}, as its changes differ from those approved at ${approved.slice(0, 12)}` : command;
  }
  const usual = {
    approval: 'approval',
    base: 'its base to pass the checks by itself',
    checks: isPlainGit ? 'a check, which `wakeline bundle` makes only with --check' : 'its checks',
    conflict: 'a person to resolve its conflict, or to close its pull request',
    forge: 'the forge to merge it',
  };
  return waitReason ?? usual[waitsFor];
}

/** Names each held item whose agent has failed, or has stopped since it last worked on the item. */
export function agentNotices(
  boardId: string,
  held: readonly HeldItem[],
  agents: ReadonlyMap<string, Pick<AgentRecord, 'state' | 'updatedAt'>>,
): BoardNotice[] {
  const notices = held.flatMap(({ item, agent: name, since }): BoardNotice[] => {
    const agent = agents.get(name);
    const isDown = agent?.state === 'failed' || (agent?.state === 'stopped' && agent.updatedAt > since);
    if (!isDown) return [];
    const message =
      `${name} holds ${item}, but has ${agent.state}. ` +
      `Start it again, or run \`wakeline board release ${boardId} --agent ${name}\``;
    return [{ key: `agent-${name}`, kind: 'agent', item, message }];
  });
  return limited(notices, 'agent', (count) => `${count} more agents hold an item, but have failed or stopped`);
}

/** Every reply has the notices, so there must be a limit to them. The last notice counts the rest. */
function limited(notices: BoardNotice[], kind: BoardNotice['kind'], rest: (count: number) => string): BoardNotice[] {
  const more = notices.length - BOARD_LIMITS.notices;
  if (more <= 0) return notices;
  return [...notices.slice(0, BOARD_LIMITS.notices), { key: `more-${kind}`, kind, message: rest(more) }];
}
