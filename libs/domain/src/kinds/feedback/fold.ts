import { ownedFold, type CloudEvent } from '../../core/index.js';
import { writingTaskOf, type WritingTask } from '../conversation/writing-tasks/task.js';
import { FeedbackSubject, type FeedbackChange, type FeedbackData } from './events.js';
import { hasFailed, type FeedbackRecord } from './state.js';

type FeedbackUpdate = Partial<FeedbackRecord>;

const EMPTY_FIELDS = {
  title: '',
  pageUrl: null,
  hasScreenshot: false,
  group: false,
  opinions: [],
  summary: null,
  jobs: [],
  subject: null,
};

/**
 * Gives the next state of a request for feedback from its state and one event. `jobs` holds the open writing tasks, in
 * each of which a model writes opinions. The owner, the timestamps and deletion are folded as for every owned kind.
 */
export const fold = ownedFold<FeedbackRecord, FeedbackChange>(EMPTY_FIELDS, updateFor);

function updateFor(feedback: FeedbackRecord, { name, data }: FeedbackChange, event: CloudEvent): FeedbackUpdate {
  switch (name) {
    case 'requested':
      return foldRequested(data, event);
    case 'given':
      return foldGiven(feedback, data);
    case 'retried':
      return foldRetried(feedback, event);
    default:
      return {};
  }
}

function foldRequested(data: FeedbackData<'requested'>, event: CloudEvent): FeedbackUpdate {
  const { title, group, pageUrl = null, screenshot, personas } = data;
  const taskFor = (personaIndex: number): WritingTask => taskOfPersona(event, personaIndex, group);

  const tasks = group ? [taskFor(0)] : personas.map((_, index) => taskFor(index));
  const opinions = personas.map(({ id, name }, index) => {
    const { conversation } = taskFor(index);
    return { persona: id, name, rating: null, comment: null, conversation, error: null };
  });

  const hasScreenshot = screenshot !== undefined;
  return { title, group, pageUrl, hasScreenshot, opinions, jobs: tasks, subject: FeedbackSubject.parse(data) };
}

function foldGiven(feedback: FeedbackRecord, data: FeedbackData<'given'>): FeedbackUpdate {
  const { conversation, summary = null, error = null } = data;
  const openTasks = feedback.jobs.filter((task) => task.conversation !== conversation);
  const opinions = feedback.opinions.map((entry) => {
    if (entry.conversation !== conversation) return entry;
    const givenOpinion = data.opinions.find(({ persona }) => persona === entry.persona);
    return { ...entry, ...givenOpinion, error };
  });

  const mayNeedPrompt = openTasks.length > 0 || opinions.some(hasFailed);
  return { jobs: openTasks, opinions, summary, subject: mayNeedPrompt ? feedback.subject : null };
}

/** Opens a new writing task for each opinion that has failed. */
function foldRetried(feedback: FeedbackRecord, event: CloudEvent): FeedbackUpdate {
  const newTasksById = new Map<string, WritingTask>();
  const opinions = feedback.opinions.map((entry, index) => {
    if (!hasFailed(entry)) return entry;
    const task = taskOfPersona(event, index, feedback.group);
    newTasksById.set(task.conversation, task);
    return { ...entry, conversation: task.conversation, error: null };
  });
  return { jobs: [...feedback.jobs, ...newTasksById.values()], opinions };
}

/** The personas of a group all share one task. Otherwise each persona has its own. */
function taskOfPersona(event: CloudEvent, personaIndex: number, isGroup: boolean): WritingTask {
  return isGroup ? writingTaskOf('feedback', event) : writingTaskOf('feedback', event, personaIndex + 1);
}
