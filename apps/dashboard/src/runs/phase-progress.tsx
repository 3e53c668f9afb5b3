import type { ReactNode } from 'react';
import { PHASES, type Phase, type RunSummary } from 'wakeline/browser';
import { formatDuration } from '../ui/format.js';
import { ToneIcon, toneOf, type Tone } from '../ui/tone.js';
import { eventsNamed, type LoadedRun } from './use-run.js';

/** A row of all the phases that a run goes through, each with whether the run has reached it and how long it took. */
export function PhaseProgress({ record }: { record: LoadedRun }): ReactNode {
  const { run } = record;
  // A run enters each phase with an event of the same name. A phase that was not reached has no time.
  const startTimesMs = PHASES.map((phase) => eventsNamed(record, phase)[0]?.atMs);
  return (
    <ol className="phases" aria-label="Phases">
      {PHASES.map((phase, index) => {
        const startMs = startTimesMs[index];
        const endMs = startTimesMs.slice(index + 1).find(Boolean);
        const tone = toneOfPhase(run, phase, Boolean(startMs));
        return (
          <li key={phase} className={tone} aria-current={phase === run.phase && 'step'}>
            <span>
              <ToneIcon tone={tone} /> {phase}
            </span>
            <small>{captionOfPhase(run, startMs, endMs)}</small>
          </li>
        );
      })}
    </ol>
  );
}

function toneOfPhase(run: RunSummary, phase: Phase, wasReached: boolean): Tone {
  if (phase === run.error?.phase) return 'bad';
  if (phase === run.phase) return toneOf(run.outcome ?? 'running');
  return wasReached ? 'good' : 'neutral';
}

function captionOfPhase({ outcome }: RunSummary, startMs: number | undefined, endMs: number | undefined): string {
  if (!startMs) return outcome ? 'skipped' : 'to come';
  if (!endMs) return outcome ?? 'now';
  return formatDuration(endMs - startMs);
}
