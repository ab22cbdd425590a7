/** Cost counts work, not time, so an expression is cut off at the same point on every machine. */

/** Kubernetes' limit for one rule. A unit is about one operation. */
export const MAX_COST = 1_000_000;
/** For what runs once per node: templates, and rules that read `node`. */
export const MAX_COST_PER_NODE = 100_000;
/** Scanning or copying this many characters costs one unit. */
const CHARACTERS_PER_UNIT = 20;

/** Why an expression can't be compiled or evaluated. Not an Error, whose stack trace would dwarf a unit of cost. */
export class CelError {
  constructor(readonly message: string) {}
}

export function raise(message: string): never {
  // eslint-disable-next-line @typescript-eslint/only-throw-error
  throw new CelError(message);
}

export class Meter {
  spent = 0;
  private paidFor?: Set<string>;

  constructor(private readonly limit: number) {}

  get exhausted(): boolean {
    return this.spent > this.limit;
  }

  charge(units: number): void {
    this.spent += units;
    if (this.exhausted) raise(`it was cut off at its cost limit of ${Math.floor(this.limit)}: simplify it`);
  }

  /** For work whose result is cached. Whether the cache had it must not change the cost. */
  chargeOnce(key: string, units: number): void {
    this.paidFor ??= new Set();
    if (!this.paidFor.has(key)) this.charge(units);
    this.paidFor.add(key);
  }

  chargeText(length: number): void {
    this.charge(length / CHARACTERS_PER_UNIT);
  }
}
