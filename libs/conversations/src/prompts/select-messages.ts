import { readingOrderOf, type Message } from '@wakeline/domain';

/**
 * Selects the stored messages that a model may get in the prompt for a turn, before any are trimmed to fit its context.
 *
 * A turn is named by the index of the user's message that opened it. Messages are numbered as they are stored, so a
 * queued message comes before the reply to an earlier one. The result is sorted by turn, which puts each reply after
 * its message. Errors are left out, and so are tool results, which are added later beside their calls.
 */
export function selectMessages(history: readonly Message[], currentTurn: number): Message[] {
  // An answer is a reply with no tool calls, and `readingOrderOf` gives its turn. A turn that was retried has several
  // answers, and only the last counts.
  const answers = history.filter(({ role, calls }) => role === 'model' && !calls);
  const lastAnswerByTurn = new Map(answers.map((answer) => [readingOrderOf(answer), answer]));
  const refusedTurns = findRefusedTurns(history, lastAnswerByTurn);

  function isSelected(message: Message): boolean {
    const turn = readingOrderOf(message);
    // The current turn's own message is selected, and so is every reply with tool calls up to and in that turn.
    if (message.index === currentTurn || message.calls) return turn <= currentTurn;
    if (turn >= currentTurn || refusedTurns.has(turn)) return false;
    if (message.role === 'model') return lastAnswerByTurn.get(turn) === message;

    // The role `agent` is a message to another agent. One that was sent during a turn is already there as a tool call.
    return message.role === 'user' || (message.role === 'agent' && message.turn === undefined);
  }

  return history.filter(isSelected).sort((a, b) => readingOrderOf(a) - readingOrderOf(b) || a.index - b.index);
}

/**
 * Finds the turns whose message the provider refused, and that have had no reply. Such a message would be refused again
 * in every later turn. An error has `keepsMessage` if the message was not its cause.
 */
function findRefusedTurns(history: readonly Message[], lastAnswerByTurn: ReadonlyMap<number, Message>): Set<number> {
  const refusals = history.filter(
    ({ reason, keepsMessage }) => reason === 'MESSAGE_PROCESSING_FAILED' && !keepsMessage,
  );
  const refusedTurns = new Set(refusals.map(readingOrderOf));

  for (const message of history) {
    const turn = readingOrderOf(message);
    if (message.calls || lastAnswerByTurn.has(turn)) refusedTurns.delete(turn);
  }
  return refusedTurns;
}
