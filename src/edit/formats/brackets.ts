/** Edits values whose members stand between brackets and commas: JSON, TOML's inline values, YAML's flow style. */
import { cut, indentBefore, insert, lineStart, skip, spaceBefore, SPACES, type Splice } from '../splices.ts';
import type { Source } from '../syntax.ts';
import { same, type KeyPath, type Value } from '../value.ts';
import { planFor, type Entry, type Plan } from './members.ts';

/** A value in the text. As a member of a collection it has keys, and starts at `keyStart`. */
export interface Node extends Entry {
  keyStart: number;
  start: number;
  end: number;
  members?: this[];
}

export interface Style<N extends Node> {
  /** Sticky: any white space and comments. */
  gap: RegExp;
  /** Sticky: spaces, perhaps a comment, and a line end. */
  restOfLine: RegExp;
  /** What follows a comma within a line, if not a space. */
  space?: string;
  /** A value with its keys, if it has any. Given an indentation, it may take several lines. */
  write(entry: Entry, path: KeyPath, indent: string | undefined): string;
  /** May take over the change of a member, or refuse it. */
  intercept?(node: N, value: Value | undefined, path: KeyPath): Splice[] | undefined;
  /** Sees the new value of a collection before its members do, and gives the part that they must hold. */
  ownPart?(node: N, value: Value, path: KeyPath): Value;
}

export class BracketEditor<N extends Node> {
  constructor(
    private readonly source: Source,
    private readonly style: Style<N>,
    private readonly splices: Splice[],
  ) {}

  change(node: N, value: Value, path: KeyPath): void {
    if (same(node.value, value)) return;
    const taken = this.style.intercept?.(node, value, path);
    if (taken) return void this.splices.push(...taken);
    const { text } = this.source;
    const own = this.style.ownPart?.(node, value, path) ?? value;
    const plan = node.members && planFor(node.value, node.members, own);
    const isEmptied = plan?.added.length === 0 && plan.steps.every((step) => step.value === undefined);
    const isBare = node.members?.length === 0 && text.slice(node.start + 1, node.end - 1).trim() === '';
    if (plan && !isBare && !(isEmptied && !this.#hasComments(node))) return this.#follow(node, plan, path);
    const written = this.style.write({ keys: [], value }, path, indentBefore(text, node.keyStart));
    this.splices.push({ start: node.start, end: node.end, text: written });
  }

  #hasComments({ start, end, members = [] }: N): boolean {
    const gaps = [...members, { keyStart: end - 1 }].map(({ keyStart }, i) =>
      this.source.text.slice(members[i - 1]?.end ?? start + 1, keyStart),
    );
    return gaps.some((gap) => /[^\s,]/.test(gap));
  }

  #commaAfter(member: N): number | undefined {
    const at = skip(this.style.gap, this.source.text, member.end);
    return this.source.text[at] === ',' ? at : undefined;
  }

  /** Where a member ends, with a comma on its line, and where the next line starts if nothing else is on this one. */
  #endOf(member: N): { end: number; nextLine?: number } {
    const { text } = this.source;
    const after = skip(SPACES, text, member.end);
    const end = text[after] === ',' ? after + 1 : member.end;
    const nextLine = skip(this.style.restOfLine, text, end);
    return nextLine > end ? { end, nextLine } : { end };
  }

  #follow(node: N, { steps, added }: Plan<N>, path: KeyPath): void {
    const { text, eol } = this.source;
    const separatorAt = (indent?: string): string =>
      indent === undefined ? (this.style.space ?? ' ') : eol + indent;
    const last = steps.at(-1)?.member;
    const lastKept = steps.findLastIndex(({ value }) => value !== undefined);
    const hasFinalComma = last !== undefined && this.#commaAfter(last) !== undefined;
    for (const [i, { member, value, before }] of steps.entries()) {
      if (value === member.value && before.length === 0) continue;
      const indent = indentBefore(text, member.keyStart);
      for (const item of before) {
        const written = this.style.write({ keys: [], value: item }, [...path, i], indent);
        this.splices.push(insert(member.keyStart, `${written},${separatorAt(indent)}`));
      }
      const at = member.keys.length > 0 ? [...path, ...member.keys] : [...path, i];
      if (value !== undefined) this.change(member, value, at);
      else this.#remove(member, at, i > lastKept && lastKept >= 0);
    }
    const kept = steps[lastKept]?.member;
    const comma = kept && this.#commaAfter(kept);
    if (added.length === 0) {
      if (comma !== undefined && !hasFinalComma) this.splices.push(cut(comma, comma + 1));
      return;
    }
    if (kept && comma === undefined) this.splices.push(insert(kept.end, ','));
    const indent = last && indentBefore(text, last.keyStart);
    const written = added.map((entry) => this.style.write(entry, path, indent));
    const finalComma = hasFinalComma ? ',' : '';
    const { end, nextLine } = last ? this.#endOf(last) : { end: node.start + 1 };
    if (indent !== undefined && nextLine !== undefined && (comma ?? 0) < nextLine) {
      this.splices.push(insert(nextLine, indent + written.join(`,${eol}${indent}`) + finalComma + eol));
    } else {
      const separator = separatorAt(indent);
      const at = Math.max(end, (comma ?? 0) + 1);
      this.splices.push(insert(at, (kept ? separator : '') + written.join(`,${separator}`) + finalComma));
    }
  }

  /** A member that has its lines to itself goes with them, and with a comment at their end. */
  #remove(member: N, path: KeyPath, isAtEnd: boolean): void {
    const { text } = this.source;
    this.style.intercept?.(member, undefined, path);
    const { end, nextLine } = this.#endOf(member);
    const comma = this.#commaAfter(member);
    if (comma !== undefined && comma >= end) this.splices.push(cut(comma, comma + 1));
    const startsLine = indentBefore(text, member.keyStart) !== undefined;
    if (startsLine && nextLine !== undefined)
      this.splices.push(cut(lineStart(text, member.keyStart), nextLine));
    else if (!startsLine && (isAtEnd || nextLine !== undefined))
      this.splices.push(cut(spaceBefore(text, member.keyStart), end));
    else this.splices.push(cut(member.keyStart, end > member.end ? skip(SPACES, text, end) : end));
  }
}
