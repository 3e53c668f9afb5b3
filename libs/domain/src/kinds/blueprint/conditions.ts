// A step's `if` is a condition, such as `${{ steps.test.status == 'failed' && !context.quiet }}`. It is made of tests,
// which `&&` and `||` join. A test is a value, a value after `!`, or a comparison of two values.
import { quote, WakelineError } from '../../core/index.js';
import { SKILL_ROOTS } from './references.js';
import { DOTTED_PATH, toInlineText, valueAt, type TemplateScope } from './templates.js';

const IN_BRACES = /^\s*\$\{\{(.*)\}\}\s*$/s;
const TOKEN = /'[^']*'|"[^"]*"|&&|\|\||[=!<>]=|[\w.-]+|\S/g;
const QUOTED = /^('.*'|".*")$/s;
const NUMBER = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;
/** A program prints its answer as text, and `--context` gives text too. So these texts count as false. */
const FALSE_TEXTS = ['', 'false', '0', 'null', '[]'];

const COMPARISONS: Record<string, (left: number, right: number) => boolean> = {
  '==': (left, right) => left === right,
  '!=': (left, right) => left !== right,
  '<': (left, right) => left < right,
  '<=': (left, right) => left <= right,
  '>': (left, right) => left > right,
  '>=': (left, right) => left >= right,
};

/** A path to one of the run's values, or a fixed value as text. */
type Operand = { path: string } | { text: string; isNumber: boolean };
type Test = { operand: Operand; isNegated: boolean } | { left: Operand; operator: string; right: Operand };
/** The condition holds if all the tests of any one list hold. */
type Condition = Test[][];

/** It throws `validation` if a comparison of sizes meets a value that is no number. */
export function conditionHolds(condition: string | boolean, scope: TemplateScope): boolean {
  return parseCondition(String(condition)).some((tests) => tests.every((test) => testHolds(test, scope)));
}

/** Says what is wrong with a condition, as the rest of a sentence that begins with the field's name. */
export function conditionProblemOf(condition: string | boolean): string | undefined {
  try {
    parseCondition(String(condition));
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/** A reference to each value that a condition reads, so that those paths are checked and followed like any others. */
export function referencesOfCondition(condition: string | boolean | undefined): string | undefined {
  if (condition === undefined || conditionProblemOf(condition)) return undefined;
  const tests = parseCondition(String(condition)).flat();
  const operands = tests.flatMap((test) => ('operand' in test ? [test.operand] : [test.left, test.right]));
  return operands.map((operand) => ('path' in operand ? `\${{ ${operand.path} || false }}` : '')).join('');
}

function parseCondition(text: string): Condition {
  const tokens: string[] = (IN_BRACES.exec(text)?.[1] ?? text).match(TOKEN) ?? [];
  if (tokens.includes('}')) throw new Error('must be all within one ${{ }}, as in ${{ context.count > 9 }}');
  return splitAt(tokens, '||').map((alternative) => splitAt(alternative, '&&').map(parseTest));
}

function splitAt(tokens: string[], separator: string): string[][] {
  const groups: string[][] = [[]];
  for (const token of tokens) {
    if (token === separator) groups.push([]);
    else groups.at(-1)?.push(token);
  }
  return groups;
}

function parseTest(tokens: string[]): Test {
  const [first = '', second = '', third = ''] = tokens;
  if (tokens.length === 1) return { operand: parseOperand(first), isNegated: false };
  if (tokens.length === 2 && first === '!') return { operand: parseOperand(second), isNegated: true };
  if (tokens.length === 3 && Object.hasOwn(COMPARISONS, second)) {
    return { left: parseOperand(first), operator: second, right: parseOperand(third) };
  }
  const example = "${{ steps.test.status == 'failed' }}";
  throw new Error(`has ${quote(tokens.join(' '))}, which is no value and no comparison such as ${example}`);
}

function parseOperand(token: string): Operand {
  if (QUOTED.test(token)) return { text: token.slice(1, -1), isNumber: false };
  if (NUMBER.test(token)) return { text: token, isNumber: true };
  if (['true', 'false', 'null'].includes(token)) return { text: token, isNumber: false };
  if (DOTTED_PATH.test(token) && SKILL_ROOTS.includes(token.split('.')[0] ?? '')) return { path: token };
  throw new Error(`has ${quote(token)}, which is no path such as context.name; put a fixed text in quotes`);
}

function testHolds(test: Test, scope: TemplateScope): boolean {
  if ('operand' in test) return isTrue(textOf(test.operand, scope)) !== test.isNegated;

  const { left, operator, right } = test;
  const texts = [textOf(left, scope), textOf(right, scope)];
  const isEqualityTest = operator === '==' || operator === '!=';
  const hasFixedNumber = [left, right].some((operand) => 'text' in operand && operand.isNumber);
  const notANumber = [left, right].find((operand) => !NUMBER.test(textOf(operand, scope).trim()));

  // Two texts such as the versions 3.1 and 3.10 must differ, so only a fixed number makes equality numeric.
  if (isEqualityTest && (!hasFixedNumber || notANumber !== undefined)) {
    const areEqual = texts[0] === texts[1];
    return operator === '==' ? areEqual : !areEqual;
  }
  if (notANumber !== undefined) {
    // The error is stored in events, so it must not quote a value, which may be the text of a memory.
    const name = 'path' in notANumber ? notANumber.path : quote(notANumber.text);
    throw new WakelineError('validation', `Its if compares with ${operator}, and ${name} is not a number`);
  }
  return COMPARISONS[operator]?.(Number(texts[0]), Number(texts[1])) ?? false;
}

/** A missing value is `null`. A boolean is `true` or `false`, however it was typed. */
function textOf(operand: Operand, scope: TemplateScope): string {
  if ('text' in operand) return operand.text;
  const text = toInlineText(valueAt(scope, operand.path.split('.')));
  return /^(true|false)$/i.test(text) ? text.toLowerCase() : text;
}

function isTrue(text: string): boolean {
  return !FALSE_TEXTS.includes(text.trim());
}
