import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';

/** Each names its step, so that an answer that comes late never answers a later question. */
export function Answers({ run: { id, question }, withNote }: { run: RunSummary; withNote?: boolean }): ReactNode {
  const step = question?.step;
  const approve = (note: string | undefined): Promise<unknown> => client.runs.approve(id, { step, note });
  return (
    <>
      <Action need="run.approve" className="primary" run={approve}>
        Approve
      </Action>
      {withNote && (
        <Action need="run.approve" confirm={`Approve the step ${step} of ${id}?`} note="Note" run={approve}>
          Approve with a note
        </Action>
      )}
      <Action
        need="run.reject"
        confirm={`Reject the step ${step}? The run ${id} then fails.`}
        note="Note"
        run={(note) => client.runs.reject(id, { step, note })}
      >
        Reject
      </Action>
    </>
  );
}

export function Cancel({ id }: { id: string }): ReactNode {
  return (
    <Action
      need="run.cancel"
      confirm={`Cancel ${id}? A step that is running is ended.`}
      note="Reason"
      run={(reason) => client.runs.cancel(id, { reason })}
    >
      Cancel the run
    </Action>
  );
}
