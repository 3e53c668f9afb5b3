import { BoardsFile, validate } from '@wakeline/domain';
import type { WorkerContext } from '../context.js';
import type { WorkerOptions } from '../options.js';
import { Bundler } from './bundler.js';

/** Bundles the boards that a worker's own configuration names, until the signal aborts. */
export function serveBoards(
  { client, limits, logger }: WorkerContext,
  options: WorkerOptions,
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
