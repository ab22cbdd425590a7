/** How the page writes numbers and times. */
export const number = (value: number): string => value.toLocaleString('en-US');

export function counted(count: number, noun = 'node'): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** In the browser's time zone. */
export function clockTime(time: number): string {
  return new Date(time).toLocaleTimeString('en-GB');
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
] as const;

/** `5 min ago`, or `in 2 h`. */
export function relativeTime(time: number, now: number): string {
  const span = Math.abs(time - now);
  const [unit, ms] = UNITS.find(([, ms]) => span >= 2 * ms) ?? ['s', 1000];
  const amount = `${number(Math.floor(span / ms))} ${unit}`;
  return time > now ? `in ${amount}` : `${amount} ago`;
}
