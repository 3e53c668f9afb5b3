import type { Message } from '@wakeline/domain';

interface UnansweredCall {
  storedId: string;
  id: string;
  reply: Message;
}

/**
 * Gives each tool call an id of its own, and each result the id of its call. Wakeline's own calls are like that already.
 * In an imported chat, many calls may have the same id, and a result may have none.
 */
export function pairCalls(history: readonly Message[]): Message[] {
  const usedIds = new Set<string>();
  /** The calls of the latest reply come first. */
  const unanswered: UnansweredCall[] = [];
  let latestReply: Message | undefined;

  function withDistinctIds(reply: Message): Message {
    latestReply = reply;
    if (!reply.calls) return reply;
    const calls = reply.calls.map((call, at) => {
      const id = usedIds.has(call.call) ? `repeat_${reply.index}_${at}` : call.call;
      usedIds.add(id);
      unanswered.splice(at, 0, { storedId: call.call, id, reply });
      return { ...call, call: id };
    });
    return { ...reply, calls };
  }

  function withIdOfCall(result: Message): Message {
    // Results that have no id come in the order of the latest reply's calls.
    const at = unanswered.findIndex(({ storedId, reply }) =>
      result.call === undefined ? reply === latestReply : storedId === result.call,
    );
    const [answered] = at < 0 ? [] : unanswered.splice(at, 1);
    return { ...result, call: answered?.id };
  }

  return history.map((message) => {
    if (message.role === 'model') return withDistinctIds(message);
    return message.role === 'tool' ? withIdOfCall(message) : message;
  });
}
