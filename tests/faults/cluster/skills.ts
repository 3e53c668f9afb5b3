import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../../support/scope.js';
import type { Execution } from '../history.js';

/**
 * Creates an empty file in the folder `$0`, with the whole record in its name. However the program is killed, such a
 * file is never half written. The file's own time says when the program began, so no `date` has to run.
 */
const CREATE_MARKER = ': > "$0/$WAKELINE_RUN_ID $WAKELINE_STEP $WAKELINE_ATTEMPT $WAKELINE_IDEMPOTENCY_KEY $PPID $$"';
const FAIL_FIRST_ATTEMPT = 'test "$WAKELINE_ATTEMPT" -gt 1';
/** Lasts long enough for faults to strike while the program runs. */
const SIMULATE_WORK = 'sleep 0.2';
/**
 * Prints `step.pid(input)`. With the process id, the outputs of two executions of one step can't pass for each other.
 */
const PRINT_OUTPUT = 'printf "%s.%s(%s)" "$WAKELINE_STEP" $$ "$(cat)"';

/**
 * Writes the skills file for the fault suite's workers, and returns the variable that names it. Each program leaves a
 * marker file as it begins, so `readExecutions` can tell the checks what really ran, without trusting the log.
 */
export function createSkills(): { env: Record<string, string>; readExecutions: () => Execution[] } {
  const dir = tempDir();
  const skillsFile = join(dir, 'skills.json');
  const markerDir = join(dir, 'marks');

  const shellSkill = (...lines: string[]): object => ({ command: ['sh', '-ec', lines.join('\n'), markerDir] });
  const skills = {
    mark: shellSkill(CREATE_MARKER, SIMULATE_WORK, PRINT_OUTPUT),
    stumble: shellSkill(CREATE_MARKER, FAIL_FIRST_ATTEMPT, SIMULATE_WORK, PRINT_OUTPUT),
    ask: { prompt: '${{ input }}' },
  };
  mkdirSync(markerDir);
  writeFileSync(skillsFile, JSON.stringify({ skills }));

  return {
    env: { WAKELINE_SKILLS_FILE: skillsFile },
    readExecutions: () => readdirSync(markerDir).map((name) => readMarker(markerDir, name)),
  };
}

function readMarker(dir: string, fileName: string): Execution {
  const [run = '', step = '', attempt, key = '', worker = '', pid = ''] = fileName.split(' ');
  const beganMs = Math.floor(statSync(join(dir, fileName)).mtimeMs);
  return { run, step, attempt: Number(attempt), key, worker, pid, beganMs };
}
