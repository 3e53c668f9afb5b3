import { leaseOf, type LeaseEnding } from '../../core/index.js';
import type { RunChange } from './events.js';
import type { RunningRun, RunRecord } from './state.js';

function end({ attempt }: RunningRun, trigger: LeaseEnding): RunChange {
  return { name: 'requeued', data: { trigger, cutShort: attempt ?? undefined } };
}

function describeLoss({ id, outcome }: RunRecord): string {
  if (!outcome) return `That lease does not hold ${id}`;
  return `That lease does not hold ${id}, which ${outcome === 'cancelled' ? 'was cancelled' : 'has ended'}`;
}

export const runLease = leaseOf<RunRecord, RunChange>({ grantedBy: 'claimed', end, describeLoss });
