import type { Message } from '@wakeline/domain';

interface UnansweredCall {
  storedId: string;
  uniqueId: string;
  reply: Message;
}

/**
 * Returns a copy of a conversation's history in which each tool call has a unique id, and each tool result has the id
 * of its call. A message's field `call` is that id.
 *
 * Wakeline's own calls are like that already. In an imported chat, many calls may have the same id, and a result may
 * have no id.
 */
export function pairToolCalls(history: readonly Message[]): Message[] {
  const usedIds = new Set<string>();
  /** The calls of the latest reply come first, and each reply's calls are in their own order. */
  const unansweredCalls: UnansweredCall[] = [];
  let latestReply: Message | undefined;

  function withUniqueCallIds(reply: Message): Message {
    latestReply = reply;
    if (!reply.calls) return reply;

    const calls = reply.calls.map((call, at) => {
      const uniqueId = usedIds.has(call.call) ? `repeat_${reply.index}_${at}` : call.call;
      usedIds.add(uniqueId);
      unansweredCalls.splice(at, 0, { storedId: call.call, uniqueId, reply });
      return { ...call, call: uniqueId };
    });
    return { ...reply, calls };
  }

  function withIdOfItsCall(result: Message): Message {
    // Results that have no id come in the order of the latest reply's calls.
    const at = unansweredCalls.findIndex(({ storedId, reply }) =>
      result.call === undefined ? reply === latestReply : storedId === result.call,
    );
    const [answeredCall] = at < 0 ? [] : unansweredCalls.splice(at, 1);
    return { ...result, call: answeredCall?.uniqueId };
  }

  return history.map((message) => {
    if (message.role === 'model') return withUniqueCallIds(message);
    if (message.role === 'tool') return withIdOfItsCall(message);
    return message;
  });
}
