import { homedir } from 'node:os';
import { CONVERSATION_LIMITS as MOST, Name, validate, WakelineError } from '@wakeline/domain';
import { note } from '../../output.js';
import { fileAt, imageAt } from '../attachments.js';
import type { Pause, Session } from './session.js';

const HELP = `/file PATH    Send a text file with the next message
/image PATH   Send an image with the next message
/approve      Let the tool calls run that wait for approval
/reject [WHY] Deny them, and let the model go on
/retry        Run the last turn again that did not complete
/title TEXT   Rename the conversation
/quit         Leave; so do Ctrl-D, and Ctrl-C when no turn is open
Ctrl-C aborts a turn. To begin a message with a command's name, type two slashes.`;

function refuse(detail: string): never {
  throw new WakelineError('validation', detail);
}

/** Does what one line asks. It gives the outcome of a turn, if the line opened one. */
export async function obey(session: Session, line: string, typed: boolean): Promise<Pause | 'quit' | undefined> {
  const [, name, rest = ''] = /^\/([a-z]+)(?:\s+(.*))?$/s.exec(line.trimEnd()) ?? [];
  const attach = <T>(to: T[], most: number, read: (path: string) => T): undefined => {
    if (to.length >= most) refuse(`A message can have at most ${most} ${name}s`);
    // A terminal puts quotes around the path of a file that is dropped on it.
    const path = rest.replace(/^(['"])(.*)\1$/, '$2').replace(/^~(?=\/)/, homedir);
    to.push(read(path || refuse(`Say which, as in /${name} PATH`)));
    if (typed) note(`${rest} goes with the next message`);
  };
  switch (name) {
    case 'quit':
    case 'exit':
      return 'quit';
    case 'help':
      return void console.error(HELP);
    case 'retry':
      return session.exists ? session.retry() : refuse('There is no turn to retry');
    case 'approve':
    case 'reject':
      return session.decide(name, rest || undefined);
    case 'title':
      return void (await session.rename(validate(Name, rest, 'The title')));
    case 'file':
      return attach(session.files, MOST.files, fileAt);
    case 'image':
      return attach(session.images, MOST.images, imageAt);
    default:
      if (name && typed) refuse(`There is no command /${name}; see /help`);
      return line.trim() ? session.say(line.replace(/^\/(?=\/[a-z]+(\s|$))/, '')) : undefined;
  }
}
