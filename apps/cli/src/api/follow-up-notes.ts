import { agent, quote, run, system, type AgentSummary, type Kind, type RunSummary } from '@wakeline/domain';
import type { Client, Reply } from '@wakeline/sdk';
import { resumeHintOf } from '../runs/resume-hints.js';

/** Returns what the user must know after a command but can't see in the entity's row. Most commands have no note. */
export async function followUpNoteOf(
  client: Client,
  kind: Kind,
  verb: string,
  reply: Reply,
): Promise<string | undefined> {
  const command = kind.commands[verb];
  if (command === agent.commands.release) return waitingSuccessorNoteOf(reply.entity as AgentSummary);
  if (command === run.commands.approve || command === run.commands.reject) {
    return resumeHintOf(client, reply.entity as RunSummary);
  }
  // With `accept`, an admin records that events which the log has lost are gone for good.
  if (command === system.commands.accept) {
    return `accepted that ${String(reply.event?.data.detail)}. The views drop what they still have of those events`;
  }
  return undefined;
}

/** Releasing an agent does not start a successor that can see, by the old holder's lock, that the holder still runs. */
function waitingSuccessorNoteOf({ id, lostHolder }: AgentSummary): string | undefined {
  if (!lostHolder?.successor?.seesLock) return undefined;

  const holder = lostHolder.holder === undefined ? 'its old holder' : `its old holder ${quote(lostHolder.holder)}`;
  const host = quote(lostHolder.host ?? '');
  return (
    `${id} is released, but ${holder} or that holder's program still runs on the host ${host}, ` +
    'so the successor there keeps waiting. End both on that host, with `kill -9` if they are suspended, and the ' +
    'successor starts by itself. On Linux, `ss -xlp | grep wakeline-` lists the processes that hold locks'
  );
}
