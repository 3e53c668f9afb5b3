import type { Client } from '@wakeline/sdk';
import type { RunReporting } from '../engine/failures.js';
import type { RunSkills } from '../skills/run-skills.js';
import type { SkillHooks } from '../skills/skill.js';
import type { RunModel } from './run-model.js';
import type { RunProgress } from './run-progress.js';

/** A blueprint's run that this worker holds, with all that its phases and steps share. `BlueprintJob` creates it. */
export interface ClaimedRun extends RunReporting {
  client: Client;
  /** What the run's history says so far. */
  progress: RunProgress;
  skills: RunSkills;
  /** The worker's own hooks. The hooks that the blueprint names are among the skills. */
  hooks: SkillHooks;
  model: RunModel;
}
