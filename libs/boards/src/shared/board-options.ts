import type { Client } from '@wakeline/sdk';
import type { ForgeOptions } from '../forges/open-forge.js';
import type { CloneOptions } from '../git/clone.js';

export const DEFAULT_SLOW_REMOTE_MS = 30_000;
/** For a setup command, a check or a coding program. */
export const DEFAULT_COMMAND_TIMEOUT_MS = 3_600_000;

/** The options that every operation on a board takes, whether an agent or the bundler runs it. */
export interface BoardOptions extends CloneOptions, ForgeOptions {
  client: Client;
  /** The board's id. */
  board: string;
  /** Any folder of the clone. */
  dir: string;
  secretsDir?: string | undefined;
  /** If a fetch or a push of the bundler or of `wakeline work` takes longer, the board gets a notice. */
  slowRemoteMs?: number | undefined;
  report: Reporter;
}

/** Tells a person what was done or, with `warn`, what went wrong without stopping the work. */
export type Reporter = (message: string, level?: 'warn') => void;
