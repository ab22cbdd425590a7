/** Something wrong or doubtful in a text. Lines count from 1. */
export interface Remark {
  line: number;
  message: string;
}

/** Ends the reading of one document. */
export class SyntaxFault extends Error implements Remark {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

/** Finds the line of any offset in a text, after one pass over it. */
export function lineFinder(text: string, firstLine: number): (offset: number) => number {
  const breaks: number[] = [];
  let next = text.indexOf('\n');
  return (offset) => {
    for (; next >= 0 && next < offset; next = text.indexOf('\n', next + 1)) breaks.push(next);
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((breaks[middle] ?? 0) < offset) low = middle + 1;
      else high = middle;
    }
    return firstLine + low;
  };
}
