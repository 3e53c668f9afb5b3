// A lost holder is a process whose lease on an agent has ended, but which may still be running the agent. So that two
// copies never run, a successor can't take the agent until that process is known to be gone.

import type { ReactNode } from 'react';
import type { AgentSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { CommandButton } from '../ui/buttons.js';
import { Callout } from '../ui/callout.js';
import { showToast } from '../ui/toasts.js';

type LostHolder = NonNullable<AgentSummary['lostHolder']>;

/** The callout on an agent's page that says that a successor waits, or would have to. */
export function LostHolderCallout({ agent }: { agent: AgentSummary }): ReactNode {
  const { lostHolder } = agent;
  if (!lostHolder) return null;
  if (!lostHolder.successor && !needsRelease(lostHolder)) return null;
  return (
    <Callout tone="attention">
      {lostHolder.successor ? 'A successor waits.' : 'A successor on another host would wait.'}{' '}
      {explainSuccessorWait(lostHolder)} <ReleaseAgentButton agent={agent} />
    </Callout>
  );
}

/** Says why a successor can't start, and what would let it start. */
export function explainSuccessorWait({ holder = 'Its last holder', host, successor }: LostHolder): string {
  if (successor?.seesLock) {
    return `${holder} or its program still runs on ${host}. The successor starts once that has ended.`;
  }
  return (
    `${holder} may be cut off and still running it on ${host}. If that process is gone, ` +
    'release the agent, or start its successor with --take-over.'
  );
}

/**
 * The button by which an operator declares that the lost holder is gone. It is hidden where it would change nothing.
 */
export function ReleaseAgentButton({ agent: { id, lostHolder } }: { agent: AgentSummary }): ReactNode {
  if (!lostHolder || !needsRelease(lostHolder)) return null;

  const release = async (reason: string | undefined): Promise<void> => {
    await client.agents.release(id, { lease: lostHolder.lease, reason });
    showToast(`Released ${id}`);
  };
  return (
    <CommandButton
      requires="agent.release"
      onPress={release}
      noteLabel="Reason"
      aria-label={`Release ${id}`}
      confirmText={`Is ${lostHolder.holder ?? 'its last holder'} gone? If it still runs, there will be two copies of ${id}.`}
    >
      Release
    </CommandButton>
  );
}

/**
 * Whether only an operator's word can end the wait. A holder with `frozenBy` freezes itself when it is cut off, at the
 * latest by that time. A successor that sees the holder's lock on their shared host can tell when the holder has ended.
 */
function needsRelease({ isReleased, frozenBy, successor }: LostHolder): boolean {
  return !isReleased && !frozenBy && !successor?.seesLock;
}
