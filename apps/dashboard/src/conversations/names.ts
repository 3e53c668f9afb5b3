import { WakelineError, type ConversationSummary, type Message } from 'wakeline/browser';
import { useLoad } from '../live/load.js';
import { client, useCallerName } from '../live/session.js';

/** What to call those who speak in a conversation. */
export interface Names {
  model: string;
  /** The titles of the conversations whose agents it has exchanged messages with, by id. */
  titles: Record<string, string>;
  /** The name of the persona, feedback or project that it writes for. */
  served: string | undefined;
}

const UNNAMED: Names = { model: 'Model', titles: {}, served: undefined };

/** The callers that are no people: Wakeline's own, and everyone where access is not checked. */
const CALLERS = new Map([
  ['courier', 'Wakeline'],
  ['sweeper', 'Wakeline'],
  ['unauthenticated', 'User'],
]);

export function usePersonName(caller = 'unauthenticated'): string {
  return caller === useCallerName() && caller !== 'unauthenticated' ? 'You' : (CALLERS.get(caller) ?? caller);
}

/** The entity may have been deleted, or be another owner's. */
async function nameOf(kind: string, id: string): Promise<string | undefined> {
  try {
    const { name, title } = (await client.query(kind, 'get', { id })) as { name?: string; title?: string };
    return name ?? title;
  } catch (error) {
    if (error instanceof WakelineError && !error.transient) return undefined;
    throw error;
  }
}

export function useNames({ persona, serves }: ConversationSummary, messages: Message[]): Names {
  const others = [...new Set(messages.flatMap(({ from, to }) => from?.conversation ?? to ?? []))];
  const { data } = useLoad({}, [persona, serves, others], async () => {
    const titles = await Promise.all(others.map(async (id) => [id, await nameOf('conversation', id)] as const));
    return {
      model: persona ? ((await nameOf('persona', persona)) ?? 'A deleted persona') : 'Model',
      titles: Object.fromEntries(titles.filter(([, title]) => title)) as Names['titles'],
      served: serves ? await nameOf(serves.kind, serves.id) : undefined,
    };
  });
  return data ?? UNNAMED;
}
