import { setImmediate } from 'node:timers/promises';

let sharedTurn: Promise<void> | undefined;

/**
 * Resolves in a later turn of the event loop, once all code that only awaits promises has run. All callers resume
 * together, so the commands that many runs send next reach the socket in one write.
 */
export function nextTurn(): Promise<void> {
  sharedTurn ??= setImmediate().then(() => {
    sharedTurn = undefined;
  });
  return sharedTurn;
}
