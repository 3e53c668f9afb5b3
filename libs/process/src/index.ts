export { withoutLocationVariables, type Environment } from './environment.js';
export { describeExit, exitCodeOf, type Exit } from './exit.js';
export { takeLock, type Lock } from './lock.js';
export { Program, type OutputHandler, type ProgramOptions } from './program.js';
export { outputOf, runToEnd, type ProgramResult, type RunToEndOptions } from './run-to-end.js';
export { Tail } from './tail.js';
export { waitForLock } from './wait-for-lock.js';
