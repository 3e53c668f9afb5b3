import { validate } from '../../core/index.js';
import { conditionHolds } from './conditions.js';
import { Blueprint } from './definition.js';
import { parseWithLiterals } from './literal.js';
import { orderSteps } from './step-order.js';

describe('a condition', () => {
  const context = parseWithLiterals(
    '{"yes": true, "printedFalse": "false\\n", "count": "12\\n", "version": 3.10, "none": null, "empty": [], "text": "a || b"}',
  );

  it.each([
    ['${{ context.yes }}', true],
    ['context.yes == true', true],
    ['${{ context.printedFalse }}', false],
    ['${{ context.none || context.empty || context.missing || 0 }}', false],
    ['${{ !context.missing }}', true],
    ['${{ context.missing == null }}', true],
    ['${{ context.count > 9 && context.count <= 12 }}', true],
    ['${{ context.count == 12.0 }}', true],
    ["${{ context.version == '3.1' }}", false],
    ['${{ context.version == "3.10" }}', true],
    ["${{ context.text == 'a || b' }}", true],
    ['${{ context.text != 1 }}', true],
    ['${{ false && false || true }}', true],
    ['${{ context.constructor }}', false],
  ])('%s is %s', (condition, expected) => expect(conditionHolds(condition, { context })).toBe(expected));

  it('compares the sizes only of numbers, and quotes no value in its error', () => {
    expect(() => conditionHolds('context.text < 3', { context })).toThrow(
      /^Its if compares with <, and context.text is not a number$/,
    );
  });
});

describe('a step', () => {
  const check = (step, more) => () =>
    validate(Blueprint, { id: 'b', goal: 'g', steps: [{ id: 'a', ...step }], ...more });

  it.each([
    [{}, 'steps.0.skill is required, unless there is sleep'],
    [{ skill: 's', sleep: 1 }, "steps.0.sleep can't be beside skill"],
    [{ sleep: 'soon' }, 'steps.0.sleep must be milliseconds'],
    [{ sleep: 1, retries: 2 }, 'steps.0.retries is only for a step with a skill'],
    [{ skill: 's', concurrency: 2 }, 'steps.0.concurrency is only for a step with forEach'],
    [{ skill: 's', input: '${{ item }}' }, 'steps.0.input has "${{ item }}", which must begin with'],
    [{ skill: 's', input: '${{ error.message }}' }, 'which must begin with'],
    [{ skill: 's', if: '${{ steps.b.output }}' }, 'names no step'],
    [{ skill: 's', if: '${{ context.a == failed }}' }, 'put a fixed text in quotes'],
    [{ skill: 's', if: '${{ context.a = 1 }}' }, 'steps.0.if has "context.a = 1", which is no value and no comparison'],
    [{ skill: 's', if: '${{ context.a }} == 1' }, 'steps.0.if must be all within one'],
    [{ run: { blueprint: 'c', input: 1 } }, 'steps.0.run.input is only for a workflow'],
    [
      { approval: { question: 'Which?', schema: { type: 'colour' } } },
      "approval is not valid: schema can't be used as a JSON Schema",
    ],
    [{ approval: { questoin: 'Which?' } }, 'question is required, and it has the unknown field "questoin"'],
    [{ waitFor: { signal: 's', timeout: 'never' } }, 'steps.0.waitFor.timeout must be milliseconds'],
  ])('%j is refused', (step, message) => expect(check(step)).toThrow(message));

  it('of onFailure needs an id of its own, and no step of the plan may refer to it', () => {
    expect(check({ sleep: 1 }, { onFailure: [{ id: 'a', sleep: 1 }] })).toThrow('onFailure.0.id is "a", as an earlier');
    expect(check({ sleep: 1, needs: ['b'] }, { onFailure: [{ id: 'b', sleep: 1 }] })).toThrow('names no step');
  });

  it('comes after each step that its condition, its list, its question or its child refers to', () => {
    const step = {
      id: 'last',
      if: 'steps.a.output > 1',
      forEach: '${{ steps.b.output }}',
      run: { workflow: 'w', input: '${{ steps.c.output }}' },
      approval: { question: '${{ steps.d.output }}?' },
    };
    const { ordered } = orderSteps([step, ...[...'abcd'].map((id) => ({ id, sleep: 1 }))], () => undefined);
    expect(ordered.map(({ step }) => step.id)).toEqual(['a', 'b', 'c', 'd', 'last']);
  });
});
