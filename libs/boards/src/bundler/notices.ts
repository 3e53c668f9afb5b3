// The notices with which the bundler tells people about its own problems. A notice is a message on the board.
import { sliceText, messageOf } from '@wakeline/domain';
import type { BoardClient } from '../shared/board-client.js';

const MAX_NOTICE_CHARS = 1024;

/** The key of each notice that the bundler raises about itself, and the kind of that notice. */
export const NOTICE_KIND_BY_KEY = {
  permission: 'permission',
  remote: 'fault',
  'remote-slow': 'fault',
  round: 'fault',
} as const;
export type NoticeKey = keyof typeof NOTICE_KIND_BY_KEY;

/**
 * Runs a call to the git remote. If the call takes longer than `slowMs`, the board has a notice until the call ends.
 * Git can wait many minutes for a remote that neither answers nor fails.
 */
export async function withSlowRemoteNotice<T>(board: BoardClient, slowMs: number, call: () => Promise<T>): Promise<T> {
  const key = 'remote-slow' satisfies NoticeKey;
  const message = `The bundler has waited over ${slowMs / 1000} s for origin`;
  const warnOfFailure = (error: unknown): void => board.warn(`a notice was not changed: ${messageOf(error)}`);

  let raisingNotice: Promise<unknown> | undefined;
  const slowTimer = setTimeout(() => {
    board.warn(message);
    raisingNotice = board.send('raise', { key, kind: NOTICE_KIND_BY_KEY[key], message }).catch(warnOfFailure);
  }, slowMs).unref();

  try {
    return await call();
  } finally {
    clearTimeout(slowTimer);
    if (raisingNotice) {
      await raisingNotice;
      await board.send('dismiss', { key }).catch(warnOfFailure);
    }
  }
}

export function truncateNotice(text: string): string {
  return sliceText(text, 0, MAX_NOTICE_CHARS);
}
