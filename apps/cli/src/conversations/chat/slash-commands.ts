import { homedir } from 'node:os';
import { CONVERSATION_LIMITS, Name, validate, WakelineError } from '@wakeline/domain';
import { printNote } from '../../output.js';
import { readContextFile, readImageAsDataUrl } from '../attachments.js';
import type { ChatSession, TurnResult } from './chat-session.js';

const HELP = `/file PATH    Send a text file with the next message
/image PATH   Send an image with the next message
/approve      Approve the tool calls that are waiting
/reject [WHY] Reject those calls, and let the model continue
/retry        Retry the last turn that did not complete
/title TEXT   Rename the conversation
/quit         Leave; so do Ctrl-D, and Ctrl-C when no turn is open
Ctrl-C aborts a turn. To begin a message with a command's name, type two slashes.`;

/** Captures the command's name and its argument. */
const SLASH_COMMAND = /^\/([a-z]+)(?:\s+(.*))?$/s;
/** The first slash of a line such as `//help me`, which is sent as the message `/help me`. */
const ESCAPING_SLASH = /^\/(?=\/[a-z]+(\s|$))/;
const QUOTED_TEXT = /^(['"])(.*)\1$/;
const HOME_FOLDER_TILDE = /^~(?=\/)/;

/** It is `undefined` if the line opened no turn. */
export type LineResult = TurnResult | 'quit' | undefined;

/** Handles one line of `wakeline chat`: runs it if it is a slash command, and otherwise sends it as a message. */
export async function handleLine(session: ChatSession, line: string, isInteractive: boolean): Promise<LineResult> {
  const [, name, argument = ''] = SLASH_COMMAND.exec(line.trimEnd()) ?? [];
  switch (name) {
    case 'quit':
    case 'exit':
      return 'quit';
    case 'help':
      console.error(HELP);
      return undefined;
    case 'retry':
      if (!session.exists) throw new WakelineError('validation', 'There is no turn to retry');
      return session.retry();
    case 'approve':
    case 'reject':
      return session.answerCalls(name, argument || undefined);
    case 'title':
      await session.rename(validate(Name, argument, 'The title'));
      return undefined;
    case 'file':
    case 'image':
      attachToNextMessage(session, name, argument);
      if (isInteractive) printNote(`${argument} goes with the next message`);
      return undefined;
    default:
      if (name && isInteractive) throw new WakelineError('validation', `There is no command /${name}; see /help`);
      return line.trim() ? session.send(line.replace(ESCAPING_SLASH, '')) : undefined;
  }
}

function attachToNextMessage(session: ChatSession, type: 'file' | 'image', argument: string): void {
  const count = type === 'file' ? session.files.length : session.images.length;
  const maxCount = type === 'file' ? CONVERSATION_LIMITS.files : CONVERSATION_LIMITS.images;
  if (count >= maxCount) throw new WakelineError('validation', `A message can have at most ${maxCount} ${type}s`);

  // A terminal puts quotes around the path of a file that is dropped on it.
  const path = argument.replace(QUOTED_TEXT, '$2').replace(HOME_FOLDER_TILDE, homedir);
  if (!path) throw new WakelineError('validation', `Give the ${type}'s path, as in /${type} PATH`);

  if (type === 'file') session.files.push(readContextFile(path));
  else session.images.push(readImageAsDataUrl(path));
}
