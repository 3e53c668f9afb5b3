import { conversation, formatCount, Id, messageOf, shorten, validate, WakelineError } from '@wakeline/domain';
import type { ConversationSummary } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { createClient } from '../../api/create-client.js';
import { waitForEntityInViews } from '../../api/wait-for-views.js';
import type { CommonFlags } from '../../flags.js';
import { printNote } from '../../output.js';
import { ReplyPrinter } from '../reply-printer.js';
import { transcriptLineOf } from '../transcript.js';
import { ChatSession, type ChatSettings, type TurnResult } from './chat-session.js';
import { readPipedLines, readTypedLines } from './input-lines.js';
import { handleLine, type LineResult } from './slash-commands.js';

const MAX_RECAP_MESSAGES = 6;
const MAX_RECAP_MESSAGE_CHARS = 2000;
/** A shell's exit code for a program that SIGINT has ended. */
const INTERRUPTED_EXIT_CODE = 130;
const APPROVAL_HINT = 'answer with /approve or /reject; a message ends this turn';

interface ChatFlags extends CommonFlags, ChatSettings {
  id?: string;
  commands?: boolean;
}

/**
 * `wakeline chat`: sends each line of input to a conversation as a message, and prints the model's replies.
 * On a terminal it is interactive. With piped input it acts for a script, and reports failures in its exit code.
 */
export async function chat(idArgument: string | undefined, flags: ChatFlags): Promise<void> {
  const id = chooseConversationId(idArgument, flags.id);
  validate(Id.optional(), flags.pool, 'pool');

  const isInteractive = process.stdin.isTTY === true;
  const client = createClient(flags);
  const exitController = new AbortController();
  const printerOptions = {
    isLive: isInteractive || process.stdout.isTTY === true,
    label: isInteractive ? 'model> ' : '',
  };
  const printer = flags.json ? undefined : new ReplyPrinter(printerOptions);
  const session = new ChatSession(client, id, flags, printer, exitController.signal);

  const existing = await session.load();
  if (existing) await resumeConversation(client, session, existing, flags);
  if (isInteractive) {
    if (session.callsAwaitingApproval.length > 0) printNote(APPROVAL_HINT);
    printNote(`${existing ? '' : 'a new conversation; '}/help lists the commands, and Ctrl-D leaves`);
  }

  const { wasInterrupted } = await handleInput(session, flags, isInteractive, exitController);

  if (!isInteractive && session.callsAwaitingApproval.length > 0) {
    printNote(`it waits for \`wakeline conversation approve ${id}\`, or reject`);
    process.exitCode = 1;
  }
  if (!isInteractive && wasInterrupted) process.exitCode = INTERRUPTED_EXIT_CODE;
  if (session.exists) await waitForEntityInViews(client, conversation, id);
}

function chooseConversationId(idArgument: string | undefined, idFlag: string | undefined): string {
  if (idArgument && idFlag && idArgument !== idFlag) throw new WakelineError('validation', 'Give the id only once');
  if (idArgument && /\s/.test(idArgument)) {
    const message = "Its argument is a conversation's id. To send one message, pipe it in: `echo TEXT | wakeline chat`";
    throw new WakelineError('validation', message);
  }
  return validate(Id, idArgument ?? idFlag ?? generateConversationId(), 'id');
}

function generateConversationId(): string {
  return `chat-${crypto.randomUUID().replaceAll('-', '').slice(0, 10)}`;
}

/** Applies `--permissions` to an existing conversation, and shows where the conversation left off. */
async function resumeConversation(
  client: Client,
  session: ChatSession,
  summary: ConversationSummary,
  flags: ChatFlags,
): Promise<void> {
  // `equip` sets what the conversation's tools may do.
  if (flags.permissions) await client.conversations.equip(session.id, { permissions: flags.permissions });

  // A tool call is `asked`, and its conversation is `asking`, while the call waits for the user's approval.
  const callsAwaitingApproval = summary.calls.filter(({ state }) => state === 'asked');
  session.callsAwaitingApproval = callsAwaitingApproval.map(({ call }) => call);
  if (flags.json) return;

  await printRecap(client, summary, flags);
  for (const { tool, preview } of callsAwaitingApproval) printNote(`${tool} needs approval: ${preview}`);
}

/** Prints the conversation's last messages on stderr, so that stdout has only the new replies. */
async function printRecap(client: Client, summary: ConversationSummary, settings: ChatSettings): Promise<void> {
  const { id, title, messageCount, openTurns } = summary;
  printNote(`${title} (${formatCount(messageCount, 'message')})`);

  // These flags apply only to a new conversation.
  for (const field of ['mode', 'pool', 'persona'] as const) {
    const isIgnored = settings[field] && settings[field] !== summary[field];
    if (isIgnored) printNote(`its ${field} stays ${summary[field] ?? 'none'}`);
  }

  const { items } = await client.conversations.messages(id, { newestFirst: true, limit: MAX_RECAP_MESSAGES });
  for (const message of items.reverse()) {
    console.error(transcriptLineOf({ ...message, text: shorten(message.text, MAX_RECAP_MESSAGE_CHARS) }));
  }
  if (openTurns.length > 0 && summary.state !== 'asking') {
    printNote(`a turn is still open; to watch it, run: wakeline conversation stream ${id}`);
  }
}

/** Handles lines until the input ends or the user quits. Ctrl-C aborts the open turn, or exits if it can't do that. */
async function handleInput(
  session: ChatSession,
  flags: ChatFlags,
  isInteractive: boolean,
  exitController: AbortController,
): Promise<{ wasInterrupted: boolean }> {
  const { signal } = exitController;
  let wasInterrupted = false;

  function onInterrupt(): void {
    wasInterrupted = true;
    const isAborting = session.abortTurn();
    if (!isAborting) exitController.abort();
  }

  async function tryLine(line: string): Promise<LineResult> {
    try {
      // Piped text may come from anyone, so without --commands it must not be able to attach this machine's files.
      if (isInteractive || flags.commands) return await handleLine(session, line, isInteractive);
      return line.trim() ? await session.send(line) : undefined;
    } catch (error) {
      if (signal.aborted) return undefined;
      // A person can correct a mistake. A script must stop, because its next lines may depend on the refused line.
      if (!isInteractive) throw error;
      printNote(messageOf(error));
      return undefined;
    }
  }

  process.on('SIGINT', onInterrupt);
  try {
    const lines = isInteractive ? readTypedLines(onInterrupt, signal) : readPipedLines(signal);
    for await (const line of lines) {
      const result = await tryLine(line);
      if (result === 'quit' || (wasInterrupted && !isInteractive)) break;
      if (result === undefined) continue;
      if (isInteractive) printTurnFooter(result, flags);
      else if (result !== 'completed' && result !== 'awaiting-approval') process.exitCode = 1;
    }
  } finally {
    process.off('SIGINT', onInterrupt);
    if (session.exists && !flags.json) printNote(`to resume, run: wakeline chat ${session.id}`);
  }
  return { wasInterrupted };
}

function printTurnFooter(result: TurnResult, flags: ChatFlags): void {
  if (result === 'awaiting-approval') printNote(APPROVAL_HINT);
  if (result === 'failed' || result === 'interrupted') printNote('/retry runs it again');
  if (!flags.json) console.log();
}
