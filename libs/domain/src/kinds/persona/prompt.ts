import type { WritingTaskPrompt } from '../conversation/writing-tasks/task.js';
import { profileOf, type PersonaRecord } from './state.js';

const BACKSTORY_INSTRUCTION =
  'Write a believable backstory for this person, in the third person, in at most 300 words. Reply with the story alone.';

/** Builds the prompt that has a model write a persona's backstory. The model is not shown any earlier backstory. */
export function buildBackstoryPrompt({ owner, pool, name, attributes, job: task }: PersonaRecord): WritingTaskPrompt {
  const profile = profileOf({ name, attributes, backstory: '' });
  const text = [BACKSTORY_INSTRUCTION, profile, task?.hint].filter(Boolean).join('\n\n');
  return { owner, pool, mode: 'chat', title: `The backstory of ${name}`, message: { text } };
}
