import type { ReactNode } from 'react';
import type { RunSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { CommandButton } from '../ui/buttons.js';

interface ApprovalButtonsProps {
  run: RunSummary;
  /** Adds a button that approves with a note. */
  hasNoteButton?: boolean;
}

/**
 * The buttons that approve or reject the step at which a run waits for a person.
 * Each command names that step, so that an answer that arrives late never answers a later question.
 */
export function ApprovalButtons({ run: { id, question }, hasNoteButton }: ApprovalButtonsProps): ReactNode {
  const step = question?.step;
  const approve = (note: string | undefined): Promise<unknown> => client.runs.approve(id, { step, note });
  const reject = (note: string | undefined): Promise<unknown> => client.runs.reject(id, { step, note });
  return (
    <>
      <CommandButton requires="run.approve" className="primary" onPress={approve}>
        Approve
      </CommandButton>
      {hasNoteButton && (
        <CommandButton
          requires="run.approve"
          confirmText={`Approve the step ${step} of ${id}?`}
          noteLabel="Note"
          onPress={approve}
        >
          Approve with a note
        </CommandButton>
      )}
      <CommandButton
        requires="run.reject"
        confirmText={`Reject the step ${step}? The run ${id} then fails.`}
        noteLabel="Note"
        onPress={reject}
      >
        Reject
      </CommandButton>
    </>
  );
}
