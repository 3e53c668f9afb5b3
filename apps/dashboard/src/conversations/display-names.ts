// Finds readable names for those who take part in a conversation, since its messages have only ids.

import { WakelineError, type ConversationSummary, type Message } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useCallerName } from '../api/session.js';
import { useLiveQuery } from '../api/use-live-query.js';

export const DEFAULT_MODEL_NAME = 'Model';

export interface DisplayNames {
  /** What to call the model: the name of the persona that it plays, if any. */
  model: string;
  /** The titles of the conversations whose agents this conversation has exchanged messages with, by id. */
  conversationTitles: Record<string, string>;
  /** The name of the persona, feedback or project that this conversation writes for. */
  writesFor: string | undefined;
}

const NAMES_WHILE_LOADING: DisplayNames = { model: DEFAULT_MODEL_NAME, conversationTitles: {}, writesFor: undefined };

/**
 * The callers that are not people. `courier` delivers one entity's commands to another, and `sweeper` fires timers and
 * expires leases. `unauthenticated` is every caller where access is not checked.
 */
const BUILT_IN_CALLER_NAMES = new Map([
  ['courier', 'Wakeline'],
  ['sweeper', 'Wakeline'],
  ['unauthenticated', 'User'],
]);

export function useDisplayNames({ persona, serves }: ConversationSummary, messages: Message[]): DisplayNames {
  const otherConversationIds = [...new Set(messages.flatMap(({ from, to }) => from?.conversation ?? to ?? []))];

  const { data } = useLiveQuery({}, [persona, serves, otherConversationIds], async () => {
    const conversationTitles = await readConversationTitles(otherConversationIds);
    const model = persona ? await readName('persona', persona) : DEFAULT_MODEL_NAME;
    const writesFor = serves ? await readName(serves.kind, serves.id) : undefined;
    return { model: model ?? 'A deleted persona', conversationTitles, writesFor };
  });
  return data ?? NAMES_WHILE_LOADING;
}

/** What to call the caller who sent a message. The signed-in person is "You". */
export function usePersonName(sender = 'unauthenticated'): string {
  const ownName = useCallerName();
  if (sender === ownName && sender !== 'unauthenticated') return 'You';
  return BUILT_IN_CALLER_NAMES.get(sender) ?? sender;
}

/** Conversations that have no title, or can't be read, are left out. */
async function readConversationTitles(ids: string[]): Promise<Record<string, string>> {
  const entries = await Promise.all(ids.map(async (id) => [id, await readName('conversation', id)] as const));
  return Object.fromEntries(entries.filter(([, title]) => title)) as Record<string, string>;
}

/** An entity's name or title. It is undefined if the entity has been deleted, or is another owner's. */
async function readName(kind: string, id: string): Promise<string | undefined> {
  try {
    const { name, title } = (await client.query(kind, 'get', { id })) as { name?: string; title?: string };
    return name ?? title;
  } catch (error) {
    if (error instanceof WakelineError && !error.transient) return undefined;
    throw error;
  }
}
