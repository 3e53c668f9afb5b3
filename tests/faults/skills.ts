import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../support/scope.js';
import type { Execution } from './history.js';

/** An empty file is made whole or not at all, whenever its program is killed, and its time needs no `date`. */
const MARK = ': > "$0/$WAKELINE_RUN_ID $WAKELINE_STEP $WAKELINE_ATTEMPT $WAKELINE_IDEMPOTENCY_KEY $PPID $$"';
/** Long enough for faults to strike while it runs. */
const WORK = 'sleep 0.2';
/** It names its process, so that the outputs of two executions of one step can't pass for each other. */
const ANSWER = 'printf "%s.%s(%s)" "$WAKELINE_STEP" $$ "$(cat)"';

/** The workers' skills. Each program leaves a mark outside the log as it begins. */
export function makeSkills(): { env: Record<string, string>; executions: () => Execution[] } {
  const home = tempDir();
  const [file, marks] = [join(home, 'skills.json'), join(home, 'marks')];
  const program = (...lines: string[]): object => ({ command: ['sh', '-ec', lines.join('\n'), marks] });
  const skills = {
    mark: program(MARK, WORK, ANSWER),
    stumble: program(MARK, 'test "$WAKELINE_ATTEMPT" -gt 1', WORK, ANSWER),
    ask: { prompt: '${{ input }}' },
  };
  mkdirSync(marks);
  writeFileSync(file, JSON.stringify({ skills }));
  const read = (name: string): Execution => {
    const [run = '', step = '', attempt, key = '', worker = '', pid = ''] = name.split(' ');
    const beganMs = Math.floor(statSync(join(marks, name)).mtimeMs);
    return { run, step, attempt: Number(attempt), key, worker, pid, beganMs };
  };
  return { env: { WAKELINE_SKILLS_FILE: file }, executions: () => readdirSync(marks).map(read) };
}
