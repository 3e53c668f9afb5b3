import type { ReactNode } from 'react';
import { hrefTo } from '../routing/navigation.js';
import { Card } from '../ui/card.js';
import { formatTime } from '../ui/format.js';
import { Paged } from '../ui/paging.js';
import { TimeAgo } from '../ui/time-ago.js';
import { ToneIcon } from '../ui/tone.js';
import { ApprovalForm } from './approval-form.js';
import type { LoadedRun } from './use-run.js';
import { describeWait, type Wait } from './waits.js';

/** What the run waits for, and since when. Approvals come first, because a person can act on them. */
export function WaitsCard({ record: { run, waits } }: { record: LoadedRun }): ReactNode {
  const openWaits = waits.filter(({ end }) => !end);
  if (openWaits.length === 0) return null;

  const approvals = openWaits.filter(({ kind }) => kind === 'approval');
  const otherWaits = openWaits.filter(({ kind }) => kind !== 'approval');
  return (
    <Card title="Waiting for">
      <Paged items={[...approvals, ...otherWaits]}>
        {(shownWaits) => (
          <ul className="rows waits">
            {shownWaits.map((wait) => (
              <WaitRow key={wait.step} runId={run.id} wait={wait} />
            ))}
          </ul>
        )}
      </Paged>
    </Card>
  );
}

function WaitRow({ runId, wait }: { runId: string; wait: Wait }): ReactNode {
  const { step, kind, since, until, question, approvers, child } = wait;
  return (
    <li>
      <ToneIcon tone={kind === 'approval' ? 'attention' : 'pending'} /> <strong>{step}</strong> waits for{' '}
      {describeWait(wait)} {child && <a href={hrefTo(`runs/${child}`)}>{child}</a>}
      <div className="detail">
        Since {formatTime(since)} (<TimeAgo time={since} />
        ).
        {until && ` It ${kind === 'sleep' ? 'ends' : 'times out'} at ${formatTime(until)}.`}
        {approvers && ` Only ${approvers.join(', ')} may answer.`}
      </div>
      {question && <p className="lead text">{question}</p>}
      {kind === 'approval' && <ApprovalForm runId={runId} wait={wait} />}
    </li>
  );
}
