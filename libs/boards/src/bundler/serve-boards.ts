import { BoardsFile, validate, type BoardBundlerConfig } from '@wakeline/domain';
import type { WorkerContext, SecretOptions } from '@wakeline/worker';
import { Bundler } from './bundler.js';

export interface BundlingOptions extends SecretOptions {
  /** The boards that the worker bundles, by id. */
  boards?: Record<string, BoardBundlerConfig> | undefined;
}

/** Runs a bundler for each board that a worker's own configuration names, until the signal aborts. */
export function serveBoards(
  { client, limits, logger }: WorkerContext,
  options: BundlingOptions,
  signal: AbortSignal,
): Promise<unknown> {
  const { env, secretsDir } = options;
  const { worker, ttlMs } = limits;
  const { boards } = validate(BoardsFile, { boards: options.boards ?? {} });

  const watching = Object.entries(boards).map(([board, { clone: dir, ...settings }]) => {
    const bundler = new Bundler({
      ...settings,
      client,
      board,
      dir,
      env,
      secretsDir,
      report: (message, level) => logger[level ?? 'info']({ board }, message),
      signal,
      worker,
      ttlMs,
    });
    // A worker keeps to each board's schedule.
    return bundler.watch(true);
  });
  return Promise.all(watching);
}
