/** Kubernetes' label selectors: the string form, the structured form, and matching. */
import { getKey } from '../api/json.ts';
import type { LabelSelector } from '../api/kinds/fields.ts';
import { labelKeyProblem, labelValueProblem } from '../api/name-forms.ts';
import { fail, ok, type Result } from '../api/result.ts';
import { quoted } from '../api/wording.ts';

export type Requirement = { key: string } & (
  | { operator: 'In' | 'NotIn'; values: ReadonlySet<string> }
  | { operator: 'Exists' | 'DoesNotExist' }
  | { operator: 'Gt' | 'Lt'; bound: bigint }
);
/** Requirements that must all hold. With none, everything matches. */
export type Selector = readonly Requirement[];
export type Labels = Readonly<Record<string, string>>;

const TOKEN = /!=|==|[!=(),<>]|[^ \t\r\n!=(),<>]+/g;
const isWord = (token: string | undefined): token is string =>
  token !== undefined && !/^[!=(),<>]/.test(token);

/** The tokens still to read, with the next one last. */
type Tokens = string[];

function expected(what: string, token: string | undefined): Result<never> {
  return fail(`expected ${what}, but found ${token === undefined ? 'the end' : quoted(token)}`);
}

function integerOf(text: string): bigint | undefined {
  if (!/^[-+]?\d+$/.test(text)) return undefined;
  const value = BigInt(text);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

function setRequirement(key: string, operator: 'In' | 'NotIn', values: string[]): Result<Requirement> {
  const problem = values.map(labelValueProblem).find(Boolean);
  return problem ? fail(problem) : ok({ key, operator, values: new Set(values) });
}

/** Reads `(a,b)`. A value that is left out, as in `()` or `(a,)`, is the empty one. */
function readValues(tokens: Tokens): Result<string[]> {
  if (tokens.at(-1) !== '(') return expected('"("', tokens.at(-1));
  const values: string[] = [];
  do {
    tokens.pop();
    values.push(isWord(tokens.at(-1)) ? (tokens.pop() ?? '') : '');
  } while (tokens.at(-1) === ',');
  const closing = tokens.pop();
  if (closing !== ')') return expected('"," or ")"', closing);
  // Kubernetes reads commas in pairs, and wants more after a pair: it refuses `(a,,)`, and takes `(a,,,)`.
  const commas = values.length - 1 - Math.max(0, values.findLastIndex(Boolean));
  return commas > 0 && commas % 2 === 0 ? expected('a label value after ",,"', closing) : ok(values);
}

function readRequirement(tokens: Tokens): Result<Requirement> {
  const atEnd = (): boolean => (tokens.at(-1) ?? ',') === ',';
  const negated = tokens.at(-1) === '!';
  if (negated) tokens.pop();
  const key = tokens.pop();
  if (!isWord(key)) return expected('a label key', key);
  const problem = labelKeyProblem(key);
  if (problem) return fail(problem);
  if (negated || atEnd()) return ok({ key, operator: negated ? 'DoesNotExist' : 'Exists' });

  const operator = tokens.pop() ?? '';
  if (operator === 'in' || operator === 'notin') {
    const values = readValues(tokens);
    return values.ok ? setRequirement(key, operator === 'in' ? 'In' : 'NotIn', values.value) : values;
  }
  if (!['=', '==', '!=', '>', '<'].includes(operator)) {
    return expected(`=, !=, in, notin, > or < after ${quoted(key)}`, operator);
  }
  const value = atEnd() ? '' : tokens.pop();
  if (!isWord(value)) return expected('a label value', value);
  if (operator.endsWith('=')) return setRequirement(key, operator === '!=' ? 'NotIn' : 'In', [value]);
  const bound = labelValueProblem(value) ? undefined : integerOf(value);
  if (bound === undefined) return expected(`a whole number, 0 or more, after "${operator}"`, value);
  return ok({ key, operator: operator === '>' ? 'Gt' : 'Lt', bound });
}

export function parseSelector(text: string): Result<Selector> {
  const tokens: Tokens = [...(text.match(TOKEN) ?? [])].reverse();
  const selector: Requirement[] = [];
  while (tokens.length > 0) {
    const separator = selector.length === 0 ? ',' : tokens.pop();
    if (separator !== ',') return expected('"," or the end', separator);
    const requirement = readRequirement(tokens);
    if (!requirement.ok) return requirement;
    selector.push(requirement.value);
  }
  return ok(selector);
}

type Expression = NonNullable<LabelSelector['matchExpressions']>[number];

function fromExpression({ key, operator, values = [] }: Expression): Result<Requirement> {
  const problem = labelKeyProblem(key);
  if (problem) return fail(problem);
  if (operator === 'In' || operator === 'NotIn') {
    return values.length > 0
      ? setRequirement(key, operator, values)
      : fail(`${key} ${operator} needs values`);
  }
  return values.length === 0 ? ok({ key, operator }) : fail(`${key} ${operator} takes no values`);
}

export function fromLabelSelector({
  matchLabels = {},
  matchExpressions = [],
}: LabelSelector = {}): Result<Selector> {
  const equalities = Object.entries(matchLabels).map(([key, value]): Expression => ({
    key,
    operator: 'In',
    values: [value],
  }));
  const selector: Requirement[] = [];
  for (const expression of [...equalities, ...matchExpressions]) {
    const requirement = fromExpression(expression);
    if (!requirement.ok) return requirement;
    selector.push(requirement.value);
  }
  return ok(selector);
}

/** Whether a label's value, `undefined` when the label is absent, meets a requirement on its key. */
export function meets(requirement: Requirement, value: string | undefined): boolean {
  if (value === undefined) return requirement.operator === 'NotIn' || requirement.operator === 'DoesNotExist';
  switch (requirement.operator) {
    case 'In':
    case 'NotIn':
      return requirement.values.has(value) === (requirement.operator === 'In');
    case 'Exists':
    case 'DoesNotExist':
      return requirement.operator === 'Exists';
    case 'Gt':
    case 'Lt': {
      const number = integerOf(value);
      if (number === undefined) return false;
      return requirement.operator === 'Gt' ? number > requirement.bound : number < requirement.bound;
    }
  }
}

export function firstUnmet(selector: Selector, labels: Labels | undefined): Requirement | undefined {
  return selector.find((requirement) => !meets(requirement, getKey(labels, requirement.key)));
}

export function matches(selector: Selector, labels: Labels | undefined): boolean {
  return firstUnmet(selector, labels) === undefined;
}

/** A requirement in the string form. */
export function describeRequirement(requirement: Requirement): string {
  const { key } = requirement;
  switch (requirement.operator) {
    case 'In':
    case 'NotIn': {
      const values = [...requirement.values].join(',');
      const [one, many] = requirement.operator === 'In' ? ['=', 'in'] : ['!=', 'notin'];
      return requirement.values.size === 1 ? `${key}${one}${values}` : `${key} ${many} (${values})`;
    }
    case 'Exists':
      return key;
    case 'DoesNotExist':
      return `!${key}`;
    case 'Gt':
    case 'Lt':
      return `${key}${requirement.operator === 'Gt' ? '>' : '<'}${requirement.bound}`;
  }
}
