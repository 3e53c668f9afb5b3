import { BoardsFile, validate, type ServedBoard } from '@wakeline/domain';
import type { WorkerContext, SecretOptions } from '@wakeline/worker';
import { Bundler } from './bundler.js';

export interface BundlingOptions extends SecretOptions {
  /** The boards that it bundles, by id. */
  boards?: Record<string, ServedBoard> | undefined;
}

/** Bundles the boards that a worker's own configuration names, until the signal aborts. */
export function serveBoards(
  { client, limits, logger }: WorkerContext,
  options: BundlingOptions,
  signal: AbortSignal,
): Promise<unknown> {
  const { env, secretsDir } = options;
  const served = Object.entries(validate(BoardsFile, { boards: options.boards ?? {} }).boards).map(
    ([board, { clone: dir, ...given }]) => {
      const say = (message: string, level: 'info' | 'warn' = 'info'): void => logger[level]({ board }, message);
      const { worker, ttlMs } = limits;
      return new Bundler({ ...given, client, board, dir, env, secretsDir, say, signal, worker, ttlMs }).watch(true);
    },
  );
  return Promise.all(served);
}
