import { conversation, counted, Id, messageOf, shorten, validate, WakelineError } from '@wakeline/domain';
import type { ConversationSummary } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { settle } from '../../api/calls.js';
import { connect } from '../../api/connect.js';
import type { Shared } from '../../flags.js';
import { note } from '../../output.js';
import { ReplyPrinter, transcriptOf } from '../reply-printer.js';
import { pipedLines, typedLines } from './lines.js';
import { Session, type Terms } from './session.js';
import { obey } from './slash.js';

const RECALLED = { messages: 6, chars: 2000 };
const INTERRUPTED = 130;
const ASKING = 'answer with /approve or /reject; a message ends this turn';

export async function chat(
  named: string | undefined,
  flags: Shared & Terms & { id?: string; commands?: boolean },
): Promise<void> {
  if (named && flags.id && named !== flags.id) throw new WakelineError('validation', 'Give the id only once');
  if (named && /\s/.test(named))
    throw new WakelineError(
      'validation',
      "Its argument is a conversation's id. To send one message, pipe it in: `echo TEXT | wakeline chat`",
    );
  const id = validate(Id, named ?? flags.id ?? `chat-${crypto.randomUUID().replaceAll('-', '').slice(0, 10)}`, 'id');
  validate(Id.optional(), flags.pool, 'pool');
  const typed = process.stdin.isTTY === true;
  const client = connect(flags);
  const leaving = new AbortController();
  const look = { live: typed || process.stdout.isTTY === true, label: typed ? 'model> ' : '' };
  const session = new Session(client, id, flags, flags.json ? undefined : new ReplyPrinter(look), leaving.signal);

  const summary = await session.find();
  if (summary && flags.permissions) await client.conversations.equip(id, { permissions: flags.permissions });
  if (summary && !flags.json) await recall(client, summary, flags);
  const asked = summary?.calls.filter(({ state }) => state === 'asked') ?? [];
  for (const { tool, preview } of flags.json ? [] : asked) note(`${tool} needs approval: ${preview}`);
  session.asked = asked.map(({ call }) => call);
  if (typed && asked.length > 0) note(ASKING);
  if (typed) note(`${summary ? '' : 'a new conversation; '}/help lists the commands, and Ctrl-D leaves`);

  // Piped text may be anyone's, and must not be able to attach this machine's files.
  const take = async (line: string): ReturnType<typeof obey> =>
    typed || flags.commands ? obey(session, line, typed) : line.trim() ? session.say(line) : undefined;
  let interrupted = false;
  const interrupt = (): void => {
    interrupted = true;
    if (!session.abort()) leaving.abort();
  };
  process.on('SIGINT', interrupt);
  try {
    for await (const line of typed ? typedLines(interrupt, leaving.signal) : pipedLines(leaving.signal)) {
      // A person can put a mistake right. The lines of a script may depend on the one that was refused.
      const outcome = await take(line).catch((error: unknown) => {
        if (leaving.signal.aborted) return undefined;
        if (!typed) throw error;
        return void note(messageOf(error));
      });
      if (outcome === 'quit' || (interrupted && !typed)) break;
      if (!outcome) continue;
      if (!typed && outcome !== 'completed' && outcome !== 'asking') process.exitCode = 1;
      if (typed && outcome === 'asking') note(ASKING);
      if (typed && (outcome === 'failed' || outcome === 'interrupted')) note('/retry runs it again');
      if (typed && !flags.json) console.log();
    }
  } finally {
    process.off('SIGINT', interrupt);
    if (session.exists && !flags.json) note(`to resume, run: wakeline chat ${id}`);
  }
  if (!typed && session.asked.length > 0) {
    note(`it waits for \`wakeline conversation approve ${id}\`, or reject`);
    process.exitCode = 1;
  }
  if (interrupted && !typed) process.exitCode = INTERRUPTED;
  if (session.exists) await settle(client, conversation, id);
}

/** On stderr, so that stdout has only the new replies. */
async function recall(client: Client, summary: ConversationSummary, terms: Terms): Promise<void> {
  const { id, title, messageCount, openTurns } = summary;
  note(`${title} (${counted(messageCount, 'message')})`);
  for (const field of ['mode', 'pool', 'persona'] as const)
    if (terms[field] && terms[field] !== summary[field]) note(`its ${field} stays ${summary[field] ?? 'none'}`);
  const { items } = await client.conversations.messages(id, { newestFirst: true, limit: RECALLED.messages });
  for (const { text, ...message } of items.reverse()) {
    const head = shorten(text, RECALLED.chars);
    console.error(transcriptOf({ ...message, text: head }));
  }
  if (openTurns.length > 0 && summary.state !== 'asking')
    note(`a turn is still open; to watch it, run: wakeline conversation stream ${id}`);
}
