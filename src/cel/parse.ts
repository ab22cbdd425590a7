/**
 * CEL's grammar, as Kubernetes has it. The parsers on npm lack optional entries such as `[?a]`, and either lack
 * `a.?b` too, or give `b'é'` and `a == b in c` another meaning.
 */
import { clip } from '../api/limits.ts';
import { raise } from './cost.ts';
import type { Entry, Expression, Form, Item } from './syntax.ts';
import { RESERVED, syntaxError, tokenAt, unquote, type Token } from './tokens.ts';
import { int, uint, type Value } from './values.ts';

/** Kubernetes' limit on brackets within brackets. */
const MAX_NESTING = 250;
/** From the loosest to the tightest. */
const OPERATORS = [
  ['==', '!=', '<', '<=', '>', '>=', 'in'],
  ['+', '-'],
  ['*', '/', '%'],
];
const CONSTANTS = new Map([
  ['true', true],
  ['false', false],
  ['null', null],
]);

const isNumber = ({ kind }: Token): boolean => kind === 'whole' || kind === 'double';

function numberOf({ kind, text, start }: Token, negative: boolean): Value {
  if (kind === 'double') {
    const size = Number.isFinite(Number(text)) ? Number(text) : syntaxError(start, 'the number is too large');
    return negative ? -size : size;
  }
  const size = BigInt(text.replace(/u$/i, ''));
  return (/u$/i.test(text) ? uint : int)(negative ? -size : size);
}

class Parser {
  private token: Token;
  /** Where the last token that was taken ends. */
  private end = 0;
  private depth = 0;

  constructor(private readonly source: string) {
    this.token = tokenAt(source, 0);
  }

  whole(): Expression {
    const expression = this.expression();
    return this.token.kind === 'end' ? expression : this.expected('an operator');
  }

  private take(): Token {
    const { token } = this;
    this.end = token.start + token.text.length;
    this.token = tokenAt(this.source, this.end);
    return token;
  }

  private skip(text: string): boolean {
    if (this.token.text !== text) return false;
    this.take();
    return true;
  }

  private expect(text: string): void {
    if (!this.skip(text)) this.expected(`"${text}"`);
  }

  private expected(what: string): never {
    const { kind, text, start } = this.token;
    return syntaxError(start, `expected ${what}, not ${kind === 'end' ? 'the end' : `"${clip(text, 40)}"`}`);
  }

  private node(start: number, form: Form): Expression {
    return { ...form, source: this.source.slice(start, this.end) };
  }

  private expression(): Expression {
    if (++this.depth > MAX_NESTING) raise('it is nested too deeply');
    const { start } = this.token;
    let expression = this.logic('||');
    if (this.skip('?')) {
      const ifTrue = this.logic('||');
      this.expect(':');
      expression = this.node(start, { kind: 'choice', test: expression, ifTrue, ifFalse: this.expression() });
    }
    this.depth--;
    return expression;
  }

  private logic(operator: '||' | '&&'): Expression {
    const { start } = this.token;
    const term = (): Expression => (operator === '||' ? this.logic('&&') : this.operation(0));
    const first = term();
    const terms = [first];
    while (this.skip(operator)) terms.push(term());
    return terms.length === 1 ? first : this.node(start, { kind: 'logic', operator, terms });
  }

  private operation(level: number): Expression {
    const operators = OPERATORS[level];
    if (!operators) return this.unary();
    const { start } = this.token;
    let left = this.operation(level + 1);
    while (operators.includes(this.token.text)) {
      const name = this.take().text;
      left = this.node(start, { kind: 'call', name, args: [left, this.operation(level + 1)] });
    }
    return left;
  }

  /** A minus belongs to the number after it, so that the smallest int can be written. */
  private atNegativeNumber(): boolean {
    return this.token.text === '-' && isNumber(tokenAt(this.source, this.token.start + 1));
  }

  /** A run of one sign. Each two cancel out, whatever follows them. */
  private unary(): Expression {
    const { start, text: name } = this.token;
    let count = 0;
    if (name === '!' || (name === '-' && !this.atNegativeNumber())) while (this.skip(name)) count++;
    const operand = this.members();
    return count % 2 === 0 ? operand : this.node(start, { kind: 'call', name, args: [operand] });
  }

  private members(): Expression {
    const { start } = this.token;
    let holder = this.node(start, this.primary());
    while (this.token.text === '.' || this.token.text === '[') holder = this.node(start, this.member(holder));
    return holder;
  }

  private member(holder: Expression): Form {
    const indexed = this.take().text === '[';
    const optional = this.skip('?');
    if (indexed) return { kind: 'member', holder, key: this.closedBy(']'), optional };
    const name = this.word("a field's name");
    return !optional && this.skip('(')
      ? { kind: 'call', name, receiver: holder, args: this.arguments() }
      : { kind: 'member', holder, key: name, optional };
  }

  private primary(): Form {
    const constant = CONSTANTS.get(this.token.text);
    if (constant !== undefined && this.take()) return { kind: 'literal', value: constant };
    if (this.token.kind === 'quoted') return { kind: 'literal', value: unquote(this.take()) };
    const negative = this.atNegativeNumber() && this.skip('-');
    if (isNumber(this.token)) return { kind: 'literal', value: numberOf(this.take(), negative) };
    if (this.skip('(')) return this.closedBy(')');
    if (this.skip('[')) return { kind: 'list', items: this.elements(']', () => this.item()) };
    if (this.skip('{')) return { kind: 'map', entries: this.elements('}', () => this.entry()) };
    // A leading dot names the outermost package, and there is no other.
    this.skip('.');
    const name = RESERVED.has(this.token.text) ? this.expected('a value') : this.word('a value');
    return this.skip('(') ? { kind: 'call', name, args: this.arguments() } : { kind: 'name', name };
  }

  private word(what: string): string {
    const { kind, text } = this.token;
    return kind === 'word' && text !== 'in' && !CONSTANTS.has(text) ? this.take().text : this.expected(what);
  }

  private closedBy(bracket: string): Expression {
    const inner = this.expression();
    this.expect(bracket);
    return inner;
  }

  private arguments(): Expression[] {
    const args = this.token.text === ')' ? [] : [this.expression()];
    while (this.skip(',')) args.push(this.expression());
    this.expect(')');
    return args;
  }

  /** Unlike arguments, they may end in a comma, even when there are none. */
  private elements<T>(bracket: string, element: () => T): T[] {
    const elements: T[] = [];
    if (!this.skip(',')) {
      while (this.token.text !== bracket) {
        elements.push(element());
        if (!this.skip(',')) break;
      }
    }
    this.expect(bracket);
    return elements;
  }

  private item(): Item {
    return { optional: this.skip('?'), value: this.expression() };
  }

  private entry(): Entry {
    return { optional: this.skip('?'), key: this.closedBy(':'), value: this.expression() };
  }
}

export function parse(source: string): Expression {
  return new Parser(source).whole();
}
