/** An expected failure of some part of a run, such as a step that timed out. It is recorded in the run's history. */
export class RunFailure extends Error {
  constructor(
    /** The `reason` of the error in the run's history, such as `timeout` or `bad_input`. */
    readonly reason: string,
    message: string,
    /** What a program or a model had written before the failure. */
    readonly output?: string,
  ) {
    super(message);
  }
}

/**
 * Throw this from a skill to have its run wait for a person. `wakeline run approve` then has the step tried again, and
 * `wakeline run reject` fails the run. A run that waits holds no worker.
 *
 * @example
 * async function charge(invoice, { note }) {
 *   if (invoice.total > 10_000 && note !== 'checked') throw new Escalation('This invoice is unusually large');
 *   return payments.charge(invoice);
 * }
 */
export class Escalation extends RunFailure {
  override readonly name = 'Escalation';

  /** @param message What the person is asked to decide. */
  constructor(message: string) {
    super('escalated', message);
  }
}

/**
 * Throw this from a workflow's step, or from a skill, to fail the step at once, whatever retries it has left.
 *
 * @example
 * if (response.status === 404) throw new PermanentError('There is no such customer');
 */
export class PermanentError extends RunFailure {
  override readonly name = 'PermanentError';

  constructor(message: string) {
    super('permanent', message);
  }
}
