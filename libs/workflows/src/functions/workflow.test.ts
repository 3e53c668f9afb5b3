import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import { PermanentError, StepError, workflow, WorkflowTest } from '../index.js';

const start = (body, options) => WorkflowTest.start(workflow('w', body), { day: 'monday' }, options);
const resultOf = async (body, options) => (await start(body, options)).result();
const attemptsOf = ({ trace }) => trace.map(({ step, status }) => `${step} ${status}`);
const untilAborted = ({ signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject));
const fail = (message) => () => Promise.reject(new Error(message));

/** A sleep suspends the run, so the code before it is replayed. */
const replay = (run, name = 'replay') => run.sleep(name, '1d');

describe('a step', () => {
  it('runs once, however often the workflow is replayed', async () => {
    const calls = { workflow: 0, step: 0 };
    const output = await resultOf(async (run, { day }) => {
      calls.workflow++;
      const count = await run.step('count', () => ++calls.step);
      await replay(run, 'first');
      await replay(run, 'second');
      return { day, count };
    });
    expect([output, calls]).toEqual([
      { day: 'monday', count: 1 },
      { workflow: 3, step: 1 },
    ]);
  });

  it('is matched by its name, so the code may be reordered and may gain steps', async () => {
    let names = ['a', 'b'];
    const ran = [];
    const test = await start(async (run) => {
      const results = [];
      for (const name of names) results.push(await run.step(name, () => (ran.push(name), name.toUpperCase())));
      await replay(run);
      return results;
    });
    names = ['b', 'new', 'a'];
    expect([await test.result(), ran]).toEqual([
      ['B', 'NEW', 'A'],
      ['a', 'b', 'new'],
    ]);
  });

  it('may not share its name, or take the name that the run has recorded for a wait', async () => {
    const twice = resultOf((run) => Promise.all([1, 2].map(() => run.step('send', () => 1))));
    await expect(twice).rejects.toMatchObject({
      step: 'send',
      message: expect.stringContaining('"send" is used twice'),
    });

    let isEdited = false;
    const test = await start((run) => (isEdited ? run.step('nap', () => 1) : run.sleep('nap', '1h')));
    isEdited = true;
    await expect(test.result()).rejects.toThrow('has recorded "nap" as a sleep');
  });

  it.each([
    ['undefined', undefined, undefined],
    ['null', null, null],
    ['a date', { at: new Date(0) }, { at: '1970-01-01T00:00:00.000Z' }],
    ['5 MB', 'é'.repeat(2_500_000), 'é'.repeat(2_500_000)],
    ['half a surrogate pair', '\ud83d', '\ud83d'],
  ])('gives the first execution and the replay the same value for %s', async (_, returned, expected) => {
    const seen = [];
    await resultOf(async (run) => {
      seen.push(await run.step('get', () => returned));
      await replay(run);
    });
    expect(seen).toStrictEqual([expected, expected]);
  });

  it.each(
    [
      [10n, 'BigInt'],
      [{ seen: new Set([1]) }, 'Set'],
      [[NaN], 'NaN'],
      ['x'.repeat(9_000_000), 'over 8,192 KiB'],
    ].map(([value, cause]) => ({ value, cause })),
  )('fails by name, with no retry, for a result that is $cause', async ({ value, cause }) => {
    const test = await start((run) => run.step('get', () => value, { retries: 3 }));
    await expect(test.result()).rejects.toMatchObject({ step: 'get', message: expect.stringContaining(cause) });
    expect(attemptsOf(test)).toEqual(['get failed']);
  });

  it('is retried with a doubling backoff, under one idempotency key, and a test can skip that backoff', async () => {
    const contexts = [];
    const flaky = (context) => (contexts.push(context) < 3 ? Promise.reject(new Error('Busy')) : 'done');
    const test = await start((run) => run.step('call', flaky, { retries: 2, backoff: '10s' }));
    expect(test.run.state).toBe('waiting');
    await test.advanceTime('29s');
    expect(attemptsOf(test)).toEqual(['call failed', 'call failed']);
    await test.advanceTime('1s');
    expect([test.run.output, contexts.map(({ attempt }) => attempt)]).toEqual(['done', [1, 2, 3]]);
    expect(new Set(contexts.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  });

  it('throws the same error in the first execution and the replay, and the workflow may catch it', async () => {
    const caught = [];
    const test = await start(async (run) => {
      const permanent = () => Promise.reject(new PermanentError('No such customer'));
      await run.step('charge', permanent, { retries: 5 }).catch((error) => caught.push(error));
      await replay(run);
    });
    await test.result();
    expect(attemptsOf(test)).toEqual(['charge failed']);
    const expected = { step: 'charge', reason: 'permanent', message: 'No such customer' };
    expect(caught).toMatchObject([expected, expected]);
    expect(caught[0]).toBeInstanceOf(StepError);
  });

  it('fails once the results of the run are too large in all', async () => {
    const result = resultOf(async (run) => {
      for (let count = 1; ; count++) await run.step(`get-${count}`, () => 'x'.repeat(8_000_000));
    });
    await expect(result).rejects.toMatchObject({ step: 'get-9', message: "The run's outputs are over 64 MiB in all" });
  });

  it('times out, even if it ignores its signal', async () => {
    let signal;
    const hang = (context) => (({ signal } = context), new Promise(() => undefined));
    await expect(resultOf((run) => run.step('hang', hang, { timeout: 5 }))).rejects.toMatchObject({
      reason: 'timeout',
    });
    expect(signal.aborted).toBe(true);
  });

  it.each([
    [(run) => run.step('', () => 1), 'must not be empty'],
    [(run) => run.step('a#2', () => 1), 'or have a #'],
    [(run) => run.step('a', () => 1, { retry: 3 }), 'unknown field "retry"'],
    [(run) => run.sleep('a', 'soon'), 'duration must be milliseconds'],
    [(run) => run.signal('a', '1s'), 'options must be an object'],
    [(run) => run.step('a', Promise.resolve(1)), 'work must be a function'],
    [(run) => run.child('a', 'kid'), 'The child must come from workflow(name, function)'],
    [(run) => run.approval('a', { question: 'Which?', schema: { type: 'string' } }), 'must be a schema of zod 4'],
    [(run) => run.approval('a', {}), 'question is required'],
    [(run) => run.step('outer', () => run.signal('inner')), '"inner" is called inside the step "outer"'],
    [() => 'x'.repeat(200_000), "The workflow's output is over 128 KiB"],
  ])('names a mistake in the code (%#)', (body, message) => expect(resultOf(body)).rejects.toThrow(message));
});

describe('parallel branches', () => {
  it('end in the same order in a replay as the first time, so a race has the same winner', async () => {
    const seen = [];
    await resultOf(async (run) => {
      const order = [];
      const branch = async (name, ms) => {
        await run.step(name, () => delay(ms));
        order.push(name);
        return name;
      };
      const branches = [branch('slow', 60), branch('fast', 0), branch('middle', 30)];
      const winner = await Promise.race(branches);
      await Promise.all(branches);
      seen.push({ winner, order });
      await replay(run);
    });
    expect(seen).toEqual([seen[0], seen[0]]);
    expect(seen[0]).toEqual({ winner: 'fast', order: ['fast', 'middle', 'slow'] });
  });

  it('keep the winner of a race between waits, though the loser has ended by the next replay', async () => {
    const test = await start(async (run) => {
      const winner = await Promise.race([run.signal('late'), run.sleep('deadline', '1h').then(() => 'deadline')]);
      await replay(run);
      return winner;
    });
    await test.advanceTime('2h');
    await test.signal('late', 'signal');
    expect(await test.result()).toBe('deadline');
  });

  it.each(['returns', 'throws'])('are cancelled and recorded when the function %s', async (how) => {
    const test = await start(async (run) => {
      void run.step('slow', untilAborted).then(() => run.step('never', () => 1));
      void run.signal('unsent');
      await run.step('fast', () => 1);
      if (how === 'throws') throw new Error('Oh no');
    });
    expect(attemptsOf(test)).toEqual(['fast succeeded', 'slow cancelled']);
    expect(test.run).toMatchObject({ outcome: how === 'throws' ? 'failed' : 'succeeded', waits: [] });
  });
});

describe('a signal', () => {
  it('is kept if it comes early, and each signal is taken once, in order', async () => {
    const test = await start(async (run) => {
      await run.sleep('nap', '1h');
      return [await run.signal('news'), await run.signal('news'), await run.signal('news')];
    });
    await test.signal('news', 1);
    await test.signal('other', 'x');
    await test.signal('news', { second: true });
    await test.advanceTime('1h');
    expect(test.run.waits).toMatchObject([{ kind: 'signal', signal: 'news', step: 'news#3' }]);
    await test.signal('news', 3);
    expect(await test.result()).toEqual([1, { second: true }, 3]);
    await expect(test.signal('news')).rejects.toMatchObject({ reason: 'ended' });
  });

  it('times out, and a signal after that goes to the next wait', async () => {
    const test = await start(async (run) => {
      const first = await run.signal('go', { timeout: '1m' }).catch(({ reason }) => reason);
      return [first, await run.signal('go')];
    });
    await test.advanceTime('1m');
    await expect(test.result()).rejects.toThrow('waits for the signal go#2');
    await test.signal('go', 'late');
    expect(await test.result()).toEqual(['timeout', 'late']);
  });

  it('is not left to the loser of a race, where no code would see it', async () => {
    const result = resultOf(async (run) => {
      for (const round of [1, 2]) await Promise.race([run.signal('news'), run.sleep(`tick-${round}`, '1h')]);
    });
    await expect(result).rejects.toThrow('waits for the signal "news" already');
  });

  it('is refused once too many are kept', async () => {
    const test = await start((run) => run.signal('other'));
    for (let count = 0; count < 100; count++) await test.signal('news');
    await expect(test.signal('news')).rejects.toMatchObject({ reason: 'too_many_signals' });
  });
});

describe('an approval', () => {
  const ask = (options) => start((run) => run.approval('label', { question: 'Which?', ...options }));

  it('takes only an answer that fits its schema, from an approver', async () => {
    const schema = z.object({ label: z.enum(['bug', 'spam']), rank: z.int().default(3) });
    const test = await ask({ schema, approvers: ['ada'] });
    expect(test.run).toMatchObject({ state: 'waiting', question: { step: 'label', message: 'Which?' } });
    const answer = { label: 'bug' };
    await expect(test.approve({ by: 'bob', answer })).rejects.toMatchObject({ code: 'forbidden' });
    await expect(test.reject({ by: 'bob' })).rejects.toMatchObject({ code: 'forbidden' });
    await expect(test.approve({ by: 'ada' })).rejects.toThrow('answer is required');
    await expect(test.approve({ by: 'ada', answer: { label: 'idea' } })).rejects.toMatchObject({
      code: 'validation',
      message: 'answer.label must be one of bug, spam',
    });
    await test.approve({ by: 'ada', answer });
    expect(await test.result()).toEqual({ label: 'bug', rank: 3 });
  });

  it('throws if it is rejected or times out', async () => {
    const rejected = await ask();
    await rejected.reject({ by: 'ada', note: 'Too dear' });
    await expect(rejected.result()).rejects.toMatchObject({ reason: 'rejected', message: 'ada rejected it: Too dear' });
    await expect((await ask({ timeout: '1d' })).result()).rejects.toMatchObject({ step: 'label', reason: 'timeout' });
  });

  it('must be named if there are several', async () => {
    const question = { question: 'How many?', schema: z.int() };
    const test = await start((run) => Promise.all(['a', 'b'].map((name) => run.approval(name, question))));
    await expect(test.approve({ answer: 1 })).rejects.toThrow('step must be one of a, b');
    await test.approve({ step: 'b', answer: 2 });
    await test.approve({ answer: 1 });
    expect(await test.result()).toEqual([1, 2]);
  });
});

describe('a child', () => {
  it('gives its output to its parent, or its failure', async () => {
    const halve = workflow('halve', async (run, number) => {
      await run.sleep('think', '1h');
      if (number % 2 === 1) throw new Error(`${number} is odd`);
      return number / 2;
    });
    const parent = (run) => Promise.allSettled([8, 3].map((number) => run.child(`of-${number}`, halve, number)));
    const summarized = async (run) => (await parent(run)).map(({ value, reason }) => value ?? reason.message);
    expect(await resultOf(summarized, { workflows: [halve] })).toEqual([4, expect.stringMatching(/failed: 3 is odd/)]);
  });
});

describe('compensation', () => {
  let undone;
  beforeEach(() => (undone = []));
  const book = (run, name, options) =>
    run.step(name, () => `${name} booking`, { compensate: (booking) => undone.push(booking), ...options });

  it('runs in reverse order when the run fails, and goes on past a compensation that fails', async () => {
    const test = await start(async (run) => {
      await book(run, 'flight');
      await book(run, 'car', { compensate: fail('Closed'), retries: 1, backoff: 0 });
      await replay(run);
      await book(run, 'hotel');
      await run.step('pay', fail('Declined'), { compensate: () => undone.push('pay') });
    });
    await expect(test.result()).rejects.toMatchObject({ step: 'pay', message: 'Declined' });
    expect(undone).toEqual(['hotel booking', 'flight booking']);
    expect(attemptsOf(test).slice(4)).toEqual([
      'hotel#undo succeeded',
      'car#undo failed',
      'car#undo failed',
      'flight#undo succeeded',
    ]);
  });

  it('does not run when the run succeeds', async () => {
    await resultOf((run) => book(run, 'flight'));
    expect(undone).toEqual([]);
  });

  it('reaches the children first when the run is cancelled, and no further step runs', async () => {
    const leaf = workflow('leaf', async (run) => [await book(run, 'seat'), await run.signal('never')]);
    const branch = workflow('branch', async (run) => [await book(run, 'car'), await run.child('leaf', leaf)]);
    const trip = async (run) => {
      await book(run, 'flight');
      await run.child('branch', branch).catch(() => book(run, 'taxi'));
    };
    const test = await start(trip, { workflows: [branch, leaf] });
    await test.cancel();
    expect([test.run.outcome, undone]).toEqual(['cancelled', ['seat booking', 'car booking', 'flight booking']]);
  });

  it('covers a step that takes effect just after the run has failed', async () => {
    const lateBooking = ({ signal }) =>
      new Promise((resolve) => signal.addEventListener('abort', () => delay(10).then(() => resolve('late booking'))));
    const test = await start((run) =>
      Promise.all([
        run.step('late', lateBooking, { compensate: (booking) => undone.push(booking) }),
        run.step('pay', fail('Declined')),
      ]),
    );
    expect([test.run.outcome, undone]).toEqual(['failed', ['late booking']]);
  });
});
