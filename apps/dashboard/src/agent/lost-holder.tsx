import type { ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { notify } from '../ui/notices.js';
import { Callout } from '../ui/parts.js';

type Lost = NonNullable<AgentSummary['lostHolder']>;

/** Why no successor can start, and the way out. */
export function whyNoSuccessor({ holder = 'Its last holder', host, successor }: Lost): string {
  if (successor?.seesLock)
    return `${holder} or its program still runs on ${host}. The successor starts once that has ended.`;
  return (
    `${holder} may be cut off and still running it on ${host}. If that process is gone, ` +
    'release the agent, or start its successor with --take-over.'
  );
}

/** The button by which an operator says that the lost holder is gone. It is hidden where it would change nothing. */
export function Release({ agent: { id, lostHolder: lost } }: { agent: AgentSummary }): ReactNode {
  if (!lost || !needsRelease(lost)) return null;
  const release = async (reason: string | undefined): Promise<void> => {
    await client.agents.release(id, { lease: lost.lease, reason });
    notify(`Released ${id}`);
  };
  return (
    <Action
      need="agent.release"
      run={release}
      note="Reason"
      aria-label={`Release ${id}`}
      confirm={`Is ${lost.holder ?? 'its last holder'} gone? If it still runs, there will be two copies of ${id}.`}
    >
      Release
    </Action>
  );
}

export function LostHolder({ agent }: { agent: AgentSummary }): ReactNode {
  const { lostHolder: lost } = agent;
  if (!lost || !(lost.successor || needsRelease(lost))) return null;
  return (
    <Callout tone="ask">
      {lost.successor ? 'A successor waits.' : 'A successor on another host would wait.'} {whyNoSuccessor(lost)}{' '}
      <Release agent={agent} />
    </Callout>
  );
}

function needsRelease({ isReleased, frozenBy, successor }: Lost): boolean {
  return !isReleased && !frozenBy && !successor?.seesLock;
}
