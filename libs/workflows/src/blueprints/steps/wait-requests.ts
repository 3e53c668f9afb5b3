// The waits that a blueprint's step asks the engine for, with their references filled in.
import { approvalWaitOf, renderTemplate, renderText, shorten, stringifyWithLiterals } from '@wakeline/domain';
import type { Secrets } from '@wakeline/worker';
import { RunFailure } from '../../engine/run-failure.js';
import type { WaitRequest } from '../../engine/waits.js';
import { renderInBothScopes } from '../scopes.js';
import type { Task } from './task.js';

/** The wait for a person, which comes before whatever else the step does. */
export function approvalRequestOf({ step, name, scopes }: Task, secrets: Secrets): WaitRequest | undefined {
  const approval = approvalWaitOf(step);
  if (!approval) return undefined;

  const { question, schema, approvers, timeout } = approval;
  const { recorded } = renderInBothScopes(scopes, (scope) => renderText(question, scope));
  return {
    step: name,
    kind: 'approval',
    question: shorten(secrets.redact(recorded)),
    schema: schema && JSON.stringify(schema),
    approvers,
    duration: timeout,
  };
}

/** The sleep, the wait for a signal or the child that the step has in place of a skill. */
export function actionRequestOf(task: Task, secrets: Secrets): WaitRequest | undefined {
  const { sleep, waitFor, run, approval } = task.step;
  // A person answers by the step's own name, so a second wait of the step needs another name.
  const step = approval ? `${task.name}#approved` : task.name;
  if (sleep !== undefined) return { step, kind: 'sleep', duration: sleep };
  if (waitFor) return { step, kind: 'signal', signal: waitFor.signal, duration: waitFor.timeout };
  if (typeof run === 'string') return { step, kind: 'child', blueprint: run };
  if (!run) return undefined;

  const { blueprint, context, workflow, input, throttle } = run;
  return { step, kind: 'child', blueprint, workflow, throttle, input: childInputOf(context ?? input, task, secrets) };
}

/** A child's input is stored in events, which are never erased. A memory must stay erasable, so it can't be passed on. */
function childInputOf(template: unknown, { scopes }: Task, secrets: Secrets): string | undefined {
  if (template === undefined) return undefined;

  const { real, recorded } = renderInBothScopes(scopes, (scope) =>
    secrets.redactJson(renderTemplate(template, scope), stringifyWithLiterals),
  );
  if (real !== recorded) throw new RunFailure('bad_input', "A child can't be given the text of a memory");
  return recorded;
}
