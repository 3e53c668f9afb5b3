import { z } from 'zod';
import type { Inflated } from './content.js';
import type { CloudEvent } from './event.js';
import { causeOf, type Cause, type Decision } from './kind.js';
import { Position } from './limits.js';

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

/** Lifecycle makes each open job's conversation, and when its turn has ended, has the kind decide on the result. */
export interface Jobs<State> {
  open(state: State): Job[];
  /** The fields of the state that may name a blob. `brief` gets their text. */
  blobs?: z.ZodType;
  brief(state: Inflated<State>, job: Job): Brief;
  collect(state: State, result: JobResult): Decision;
}

export function jobOf(kind: string, event: CloudEvent, nth?: number): Job {
  return { conversation: [kind, event.id, ...(nth ? [nth] : [])].join('-'), cause: causeOf(event) };
}

/** For the reply to a command that goes on to change other entities. */
export const Reached = z.object({
  reached: Position.optional().describe('The `minPosition` at which queries see what it did to other entities'),
});

export function tooLong(most: number, conversation: string): string {
  return `The text is over ${most} characters, so it was not saved. The conversation ${conversation} has it`;
}
