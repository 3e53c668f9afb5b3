import { messageOf } from '@wakeline/domain';
import type { Program } from '@wakeline/process';
import type { Permit } from '@wakeline/sdk';
import { DeadMansSwitch } from './dead-mans-switch.js';
import { note } from './holder.js';

/**
 * Lets a program run only while its holder's permit is valid, as `--when-cut-off freeze` promises. A program that is
 * meant to be paused anyway stays paused when the permit is extended.
 */
export function freezeWhenCutOff(program: Program, permit: Permit, isPaused = (): boolean => false): void {
  const deadMansSwitch = new DeadMansSwitch(program, (error) =>
    note(`the program can't be frozen if this process stalls: ${messageOf(error)}`),
  );
  let isFrozen = false;

  function freeze(): void {
    isFrozen = true;
    if (program.isStopping) program.kill();
    else program.pause();
  }

  async function extend(): Promise<void> {
    if (await deadMansSwitch.set(permit.remainingMs)) isFrozen = true;
    if (!isFrozen || !permit.isValid) return;
    isFrozen = false;
    if (!isPaused()) program.resume();
  }

  function followPermit(): void {
    if (permit.isValid) void extend();
    else freeze();
  }

  program.mayRun = () => permit.isValid;
  const stopListening = permit.onChange(followPermit);
  followPermit();
  void program.exited.then(() => {
    stopListening();
    deadMansSwitch.clear();
  });
}
