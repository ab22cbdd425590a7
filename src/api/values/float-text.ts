/** Floats as Go writes them. */

/** Its exponent has at least two digits. */
export function scientific(value: number, digits?: number): string {
  return value.toExponential(digits).replace(/e([-+])(\d)$/, 'e$10$2');
}

/** `%g`: the shortest digits, with an exponent outside 0.0001 to 1e+06. */
export function floatText(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : `${value > 0 ? '+' : '-'}Inf`;
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  return Math.abs(value) < 1e-4 || Math.abs(value) >= 1e6 ? scientific(value) : String(value);
}
