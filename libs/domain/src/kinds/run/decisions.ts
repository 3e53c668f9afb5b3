import type { z } from 'zod';
import { DEFAULT_POOL, emit, refuse, unchanged, type Context, type Decision, type Refusal } from '../../core/index.js';
import type { Blueprint } from '../blueprint/definition.js';
import { asJson, parseWithLiterals, withLiterals } from '../blueprint/literal.js';
import type { RunChange, RunData } from './events.js';
import type { Basis, Source } from './facts.js';
import type { Answer, Cancel, Start } from './inputs.js';
import type { RunRecord } from './state.js';

const DEFAULT_TOKENS = 1_000_000;
const SHOWN_STEPS = 20;

type Outcome = Decision<RunChange>;

/** The pool of a run that has a worker of its own, as under `wakeline run`. */
export function ownPool(run: string): string {
  return `run-${run}`.slice(0, 128);
}

export function start(input: Start, { id, facts }: Context<{ basis: Basis; inputHash: string }>): Outcome {
  const { basis, inputHash: fingerprint } = facts;
  const { version, source } = basis;
  if (input.from && !source) return refuse('unknown_run', `There is no run ${input.from}`, 'not_found');
  if (!version) {
    const what = `${input.version ? `version ${input.version} of the ` : ''}blueprint ${basis.id}`;
    return refuse(
      'unknown_blueprint',
      `There is no ${what}; add it with \`wakeline blueprint publish FILE\``,
      'not_found',
    );
  }
  const definition = JSON.parse(version.definition) as Blueprint;
  const from = source && rerunOf(source, definition, input);
  if (from && 'outcome' in from) return from;
  const before = source?.started;
  const data = {
    blueprint: { id: definition.id, version: version.version, hash: version.hash },
    definition: version.definition,
    goal: input.goal ?? before?.goal ?? definition.goal,
    agent: input.agent ?? before?.agent ?? definition.agent ?? definition.id,
    pool: input.pool ?? before?.pool ?? DEFAULT_POOL,
    context: contextOf(input, before),
    rcId: input.rcId ?? (before && before.rcId !== input.from ? before.rcId : id),
    persistent: input.persistent ?? before?.persistent ?? false,
    // A blueprint that is named again may have been given the budget that the first run lacked.
    budget: { tokens: DEFAULT_TOKENS, ...before?.budget, ...(input.blueprint && definition.budget), ...input.budget },
  };
  return emit({ name: 'initialized', data: { ...data, from, fingerprint } }, source?.run.origin);
}

/** As JSON text, which keeps the spelling of its numbers. */
function contextOf({ context, asTyped }: Start, before: RunData<'initialized'> | undefined): string {
  const inherited = parseWithLiterals(before?.context ?? '{}') as object;
  return asJson({ ...inherited, ...(withLiterals(context, asTyped?.context) as object) });
}

function rerunOf(
  { run, planned }: Source,
  definition: Blueprint,
  input: Start,
): RunData<'initialized'>['from'] | Refusal {
  const { id, outcome, phase, pool } = run;
  if (outcome !== 'failed' && outcome !== 'cancelled')
    return refuse(
      'not_failed',
      `${id} ${outcome ?? `is still ${phase}`}; only a failed or cancelled run can be repeated`,
    );
  if (run.blueprint.id !== definition.id)
    return refuse('other_blueprint', `${id} is a run of ${run.blueprint.id}, not of ${definition.id}`);
  if (!input.pool && pool === ownPool(id))
    return refuse(
      'own_worker',
      `${id} had a worker of its own; use \`wakeline run FILE --from ${id}\`, or give a pool`,
    );
  const steps = definition.steps?.map((step) => step.id) ?? planned?.decisions.map(({ step }) => step) ?? [];
  const ran = planned?.decisions.map(({ step }) => step) ?? [];
  const reusing = run.from?.step ? ran.indexOf(run.from.step) : ran.length;
  // A repeat that ended while it was still only copying outputs stands for the run that it repeated.
  const wasCopying = !planned || (run.stepsDone < reusing && run.usage.steps === 0);
  const stopped = run.from && wasCopying ? run.from : { run: id, step: run.step };
  // With nothing to go on from, it simply begins again.
  if (!planned && !run.from && !input.step) return undefined;
  const { step = stopped.step } = input;
  if (step === null || steps.includes(step) || (steps.length === 0 && run.from)) return { run: stopped.run, step };
  const known = steps.slice(0, SHOWN_STEPS).join(', ') + (steps.length > SHOWN_STEPS ? ', …' : '');
  return refuse(
    'unknown_step',
    `step must be one of the plan's (${known || 'it has none'}), not ${step}`,
    'validation',
  );
}

export function startAgain(
  { id, fingerprint }: RunRecord,
  _: Start,
  { facts }: Context<{ inputHash: string }>,
): Outcome {
  if (fingerprint === facts.inputHash) return unchanged;
  return refuse('exists', `There already is another run ${id}; use another id`);
}

/** It needs nothing of the worker, which learns of it when its lease is refused. */
export function cancel({ id, phase, outcome, attempt }: RunRecord, { reason }: z.output<typeof Cancel>): Outcome {
  if (outcome === 'cancelled') return unchanged;
  if (outcome) return refuse('invalid_transition', `${id} is terminated, and ${outcome}; it can't be cancelled`);
  return emit({
    name: 'terminated',
    data: { from: phase, outcome: 'cancelled', reason, cutShort: attempt ?? undefined },
  });
}

export function answer(name: 'approved' | 'rejected', run: RunRecord, input: z.output<typeof Answer>): Outcome {
  const { id, question, phase } = run;
  if (!question) return refuse('no_question', `${id} is ${phase}, and waits for no person`);
  const { step } = question;
  if (input.step && input.step !== step) return refuse('other_step', `${id} waits at ${step}, not at ${input.step}`);
  return emit({ name, data: { step, note: input.note } }, run.origin);
}
