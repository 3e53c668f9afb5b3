import { causeOf, CloudEvent, type Cause } from '../../core/index.js';

/** Text that an agent is to write for an entity. It is one turn of a conversation of its own, where it can be streamed. */
export interface Job {
  conversation: string;
  cause: Cause;
}

export interface Brief {
  owner: string;
  pool: string;
  mode: 'chat' | 'build' | 'feedback';
  title: string;
  said: {
    text: string;
    system?: string;
    images?: string[];
    files?: { path: string; content: string }[];
    replySchema?: string;
  };
}

export type JobResult = { conversation: string; cause?: Cause } & ({ text: string } | { error: string });

export function jobOf(kind: string, event: CloudEvent, nth?: number): Job {
  return { conversation: [kind, event.id, ...(nth ? [nth] : [])].join('-'), cause: causeOf(event) };
}

export function tooLong(most: number, conversation: string): string {
  return `The text is over ${most} characters, so it was not saved. The conversation ${conversation} has it`;
}
