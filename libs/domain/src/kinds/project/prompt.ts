import type { WritingTask, WritingTaskPrompt } from '../conversation/writing-tasks/task.js';
import type { ProjectRecord } from './state.js';

/**
 * Builds the prompt that has a model write one stage of a project. The model gets the earlier stages as files, and also
 * the text that this stage has so far.
 */
export function buildStagePrompt({ owner, pool, title, stages }: ProjectRecord, task: WritingTask): WritingTaskPrompt {
  const stageIndex = stages.findIndex(({ job }) => job?.conversation === task.conversation);
  const { stage: stageName = '', content: oldContent = '', job } = stages[stageIndex] ?? {};

  const stagesSoFar = stages.slice(0, stageIndex + 1).filter(({ content }) => content !== '');
  const files = stagesSoFar.map(({ stage, content }) => ({ path: stage, content }));

  const stageNames = stages.map(({ stage }) => stage).join(', ');
  const wanted = oldContent ? 'the whole new content' : 'the whole content';
  const system =
    `You write one stage of the project ${JSON.stringify(title)}. Its stages are, in order: ${stageNames}. ` +
    `Each file is a stage so far. Reply with ${wanted} of the stage ${stageName}, and nothing else.`;
  const text = job?.prompt.trim() || `Write the stage ${stageName}.`;

  return { owner, pool, mode: 'build', title: `${stageName}: ${title}`, message: { system, text, files } };
}
