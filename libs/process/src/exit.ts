import { constants } from 'node:os';

/** How a program ended. */
export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** The end of what the program wrote to stderr. */
  stderr: string;
}

/** The exit in words, for an error message: "exit code 3: broken", or "killed by SIGTERM". */
export function describeExit({ code, signal, stderr }: Exit): string {
  const ending = signal ? `killed by ${signal}` : `exit code ${code}`;
  return stderr ? `${ending}: ${stderr}` : ending;
}

/** The code that a shell would give: the program's own, or 128 plus the number of the signal that killed it. */
export function exitCodeOf({ code, signal }: Exit): number {
  return code ?? 128 + (signal ? constants.signals[signal] : 0);
}
