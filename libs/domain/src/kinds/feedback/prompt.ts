import { z } from 'zod';
import type { Inflated } from '../../core/index.js';
import type { WritingTask, WritingTaskPrompt } from '../conversation/writing-tasks/task.js';
import { promptOf } from '../persona/state.js';
import type { FeedbackSubject } from './events.js';
import type { FeedbackRecord } from './state.js';

// The model is shown the form of its reply twice: in words, and as a JSON Schema.
const OPINION_FIELDS = '"rating": <from 1 to 10>, "comment": <a few sentences in the first person>';
const SingleReply = z.object({ rating: z.int().min(1).max(10), comment: z.string() });
const GroupReply = z.object({
  opinions: z.array(z.object({ persona: z.string(), ...SingleReply.shape })),
  summary: z.string(),
});

type Persona = Inflated<FeedbackSubject>['personas'][number];

interface Instructions {
  system: string;
  request: string;
  replyShape: z.ZodType;
}

/**
 * Builds the prompt that asks a model for opinions. The model plays either the one persona whose task this is, or all
 * the personas of a group at once, so that its summary can weigh their opinions.
 */
export function buildOpinionPrompt(feedback: Inflated<FeedbackRecord>, task: WritingTask): WritingTaskPrompt {
  const { owner, pool, title, group: isGroup, opinions, subject } = feedback;
  const { context = '', pageUrl, screenshot, personas = [] } = subject ?? {};

  // The opinions are in the same order as the personas.
  const personaIndex = opinions.findIndex(({ conversation }) => conversation === task.conversation);
  const singlePersona = isGroup ? undefined : personas.at(personaIndex);
  const { system, request, replyShape } = singlePersona
    ? instructionsForOne(singlePersona)
    : instructionsForGroup(personas);

  const address = pageUrl && `Its address, which you can't open: ${pageUrl}`;
  const message = {
    system,
    text: [context, address, request].filter(Boolean).join('\n\n'),
    replySchema: JSON.stringify(z.toJSONSchema(replyShape, { target: 'draft-7' })),
    ...(screenshot && { images: [screenshot] }),
  };
  return { owner, pool, mode: 'feedback', title, message };
}

function instructionsForOne(persona: Persona): Instructions {
  return {
    system: promptOf(persona.profile),
    request: `Give your honest opinion of this. Reply with JSON alone: {${OPINION_FIELDS}}`,
    replyShape: SingleReply,
  };
}

function instructionsForGroup(personas: Persona[]): Instructions {
  const profiles = personas.map(({ id, profile }) => `The person with the id ${id}:\n${profile}`);
  return {
    system: ['You speak for each of these people in turn.', ...profiles].join('\n\n'),
    request:
      `Give each person's honest opinion of this, and sum up where they agree and differ. Reply with JSON alone: ` +
      `{"opinions": [{"persona": <its id>, ${OPINION_FIELDS}}], "summary": <a paragraph>}`,
    replyShape: GroupReply,
  };
}
