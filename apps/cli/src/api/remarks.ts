import { agent, quote, run, system, type AgentSummary, type Kind, type RunSummary } from '@wakeline/domain';
import type { Client, Reply } from '@wakeline/sdk';
import { resumeHint } from '../runs/unfinished.js';

/** What a person must know after a command, and can't see in the entity's row. */
export async function remarkOn(client: Client, kind: Kind, verb: string, reply: Reply): Promise<string | undefined> {
  const command = kind.commands[verb];
  if (command === agent.commands.release) return whyStillWaiting(reply.entity as AgentSummary);
  if (command === run.commands.approve || command === run.commands.reject)
    return resumeHint(client, reply.entity as RunSummary);
  if (command === system.commands.accept)
    return `accepted that ${String(reply.event?.data.detail)}. The views drop what they still have of those events`;
  return undefined;
}

function whyStillWaiting({ id, lostHolder: lost }: AgentSummary): string | undefined {
  if (!lost?.successor?.seesLock) return undefined;
  const holder = lost.holder === undefined ? 'its old holder' : `its old holder ${quote(lost.holder)}`;
  return (
    `${id} is released, but ${holder} or that holder's program still runs on the host ${quote(lost.host ?? '')}, ` +
    'so the successor there goes on waiting. End both on that host, with `kill -9` if they are suspended, and the ' +
    'successor starts by itself. On Linux, `ss -xlp | grep wakeline-` lists the processes that hold locks'
  );
}
