import type { ReactNode } from 'react';
import type { ScheduleSummary } from 'wakeline/browser';
import { client } from '../api/client.js';
import { hrefTo, navigateTo } from '../routing/navigation.js';
import { CommandButton } from '../ui/buttons.js';
import { IfPermitted } from '../ui/if-permitted.js';
import { showToast } from '../ui/toasts.js';

/** The buttons at the top of a schedule's page. */
export function ScheduleButtons({ schedule: { id, state } }: { schedule: ScheduleSummary }): ReactNode {
  return (
    <>
      <CommandButton requires="schedule.trigger" onPress={() => runNow(id)}>
        Run now
      </CommandButton>
      {state === 'paused' ? (
        <CommandButton requires="schedule.resume" onPress={() => client.schedules.resume(id)}>
          Resume
        </CommandButton>
      ) : (
        <CommandButton
          requires="schedule.pause"
          confirmText={`Pause ${id}? The times that pass until it is resumed are not caught up.`}
          noteLabel="Reason"
          onPress={(reason) => client.schedules.pause(id, { reason })}
        >
          Pause
        </CommandButton>
      )}
      <IfPermitted requires="schedule.set">
        <a className="button" href={hrefTo(`schedules/${id}`, { view: 'edit' })}>
          Edit
        </a>
      </IfPermitted>
      <CommandButton
        requires="schedule.delete"
        className="danger"
        confirmText={`Delete the schedule ${id}? Its queued firings are dropped. Its runs and its history stay.`}
        onPress={() => deleteSchedule(id)}
      >
        Delete
      </CommandButton>
    </>
  );
}

/** The page stays on the schedule, because the run of a queued firing does not exist yet. */
async function runNow(id: string): Promise<void> {
  const { event, run } = await client.schedules.trigger(id);
  const isQueued = event?.data.overlap === 'queue';
  if (isQueued) showToast('The firing is queued. Its run starts once the earlier runs have ended');
  else showToast(`${id} fired, for the run ${run}`);
}

async function deleteSchedule(id: string): Promise<void> {
  // The schedule's page closes first. Otherwise it would query the schedule again, and show that it is missing.
  navigateTo('schedules');
  await client.schedules.delete(id);
}
