// The pages around the form that creates or edits a schedule.

import type { ReactNode } from 'react';
import type { ScheduleSummary } from 'wakeline/browser';
import { useMayCommand } from '../api/permissions.js';
import { useBlueprintIds } from '../runs/use-blueprint-ids.js';
import { EmptyState } from '../ui/empty-state.js';
import { PageHead } from '../ui/page-head.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { ScheduleForm } from './form.js';
import { useSchedule } from './use-schedule.js';

export function CreateSchedulePage(): ReactNode {
  return (
    <FormPage title="New schedule">
      <FormLoader />
    </FormPage>
  );
}

export function EditSchedulePage({ id }: { id: string }): ReactNode {
  const query = useSchedule(id);
  return (
    <FormPage title={`Edit ${id}`}>
      <WhenLoaded query={query}>{(schedule) => <FormLoader schedule={schedule} />}</WhenLoaded>
    </FormPage>
  );
}

function FormLoader({ schedule }: { schedule?: ScheduleSummary }): ReactNode {
  const query = useBlueprintIds();
  return <WhenLoaded query={query}>{(ids) => <ScheduleForm blueprintIds={ids} schedule={schedule} />}</WhenLoaded>;
}

function FormPage({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const maySet = useMayCommand('schedule.set');
  return (
    <>
      <PageHead title={title} parent={{ name: 'Schedules', path: 'schedules' }} />
      {maySet ? children : <EmptyState>Your role can't set schedules.</EmptyState>}
    </>
  );
}
