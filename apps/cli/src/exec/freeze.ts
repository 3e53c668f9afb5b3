import { messageOf } from '@wakeline/domain';
import type { Program } from '@wakeline/process';
import type { WorkPermit } from '@wakeline/sdk';
import { relayNote } from '../output-relay.js';
import { DeadMansSwitch } from './dead-mans-switch.js';

/**
 * Implements `--when-cut-off freeze`, which keeps a program from running beside a successor's copy.
 *
 * The permit is the time for which the agent's lease is certain to last, and each answered heartbeat extends it. The
 * program is paused when the permit runs out, and resumed when it is extended again. A program that `shouldStayPaused`,
 * as under an operator's order, is not resumed.
 */
export function freezeWhenCutOff(program: Program, permit: WorkPermit, shouldStayPaused = (): boolean => false): void {
  // The switch pauses the program in time even if this process stalls.
  const deadMansSwitch = new DeadMansSwitch(program, (error) =>
    relayNote(`the program can't be frozen if this process stalls: ${messageOf(error)}`),
  );
  let isFrozen = false;

  function freeze(): void {
    isFrozen = true;
    // A program that is being stopped can't use its grace period while it is paused, so it is killed at once.
    if (program.isStopping) program.kill();
    else program.pause();
  }

  async function extendAndResume(): Promise<void> {
    const { mayHaveFired } = await deadMansSwitch.reset(permit.remainingMs);
    // The switch does not tell this process when it pauses the program. Resuming a running program does no harm.
    if (mayHaveFired) isFrozen = true;
    if (!isFrozen || !permit.isValid) return;

    isFrozen = false;
    if (!shouldStayPaused()) program.resume();
  }

  function applyPermit(): void {
    if (permit.isValid) void extendAndResume();
    else freeze();
  }

  program.mayRun = () => permit.isValid;
  const stopListening = permit.onChange(applyPermit);
  applyPermit();
  void program.exited.then(() => {
    stopListening();
    deadMansSwitch.clear();
  });
}
