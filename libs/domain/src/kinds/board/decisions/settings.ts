// The decisions that create a board and change its settings, which the state keeps as `terms`.
import { canonical, emit, refuse, unchanged } from '../../../core/index.js';
import type { BoardDecision } from '../events.js';
import { DEFAULT_BOARD_SETTINGS, type ConfigureBoardInput, type CreateBoardInput } from '../inputs.js';
import type { BoardRecord } from '../state.js';

export function createBoard(input: CreateBoardInput): BoardDecision {
  return emit({ name: 'created', data: { ...DEFAULT_BOARD_SETTINGS, ...input } });
}

/** Decides `create` for a board that exists. The command is harmless if it asks for no different settings. */
export function createExistingBoard({ id, terms: settings }: BoardRecord, input: CreateBoardInput): BoardDecision {
  if (canonical({ ...settings, ...input }) === canonical(settings)) return unchanged;
  return refuse('exists', `There already is a board ${id}, with other settings; \`board configure\` changes them`);
}

export function configureBoard(board: BoardRecord, input: ConfigureBoardInput): BoardDecision {
  const { id, terms: oldSettings, bundles } = board;
  const newSettings = { ...oldSettings, ...input };

  const isMergeTargetChanged =
    newSettings.base !== oldSettings.base || newSettings.repository !== oldSettings.repository;
  if (isMergeTargetChanged && bundles.length > 0) {
    return refuse('bundles_open', `${id} has bundles for its present base and repository; wait until they are done`);
  }

  if (canonical(newSettings) === canonical(oldSettings)) return unchanged;
  return emit({ name: 'configured', data: newSettings });
}
