/** What a measure reports, and how that is printed. */

export interface Row {
  title: string;
  unit: 'ms' | 's' | 'MiB' | 'nodes' | 'writes' | 'KiB';
  figure: number;
  /** Measured in the same run. */
  baseline: { title: string; value: number };
  /** A bound on the ratio, or on the figure itself. A row without one only informs. */
  goal?: { ratio: number } | { figure: number };
}

export interface Outcome {
  rows: Row[];
  /** What a reader must know to judge the rows. */
  notes?: string[];
}

export function isMet({ figure, baseline, goal }: Row): boolean {
  if (!goal) return true;
  return 'ratio' in goal ? figure / baseline.value <= goal.ratio : figure <= goal.figure;
}

export function formatNumber(value: number): string {
  const digits = Number.isInteger(value) || value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export function gistOf({ figure, baseline, unit }: Row): string {
  return `${formatNumber(figure)} against ${formatNumber(baseline.value)} ${unit}`;
}

function cellsOf(row: Row): string[] {
  const { title, unit, figure, baseline, goal } = row;
  const amount = (value: number): string => `${formatNumber(value)} ${unit}`;
  return [
    title,
    amount(figure),
    `${amount(baseline.value)}: ${baseline.title}`,
    `${formatNumber(figure / baseline.value)}×`,
    goal ? `≤ ${'ratio' in goal ? `${goal.ratio}×` : amount(goal.figure)}` : '',
    goal ? (isMet(row) ? 'met' : 'MISSED') : '',
  ];
}

/** In Markdown, padded so that it reads well in a terminal too. */
export function tableOf(rows: readonly Row[]): string {
  const head = ['measure', 'figure', 'baseline', 'ratio', 'goal', 'result'];
  const body = rows.map(cellsOf);
  const widths = head.map((_, i) => Math.max(...[head, ...body].map((cells) => cells[i]?.length ?? 0)));
  return [head, widths.map((width) => '-'.repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join(' | ')} |`)
    .join('\n');
}
