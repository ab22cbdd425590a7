import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { applyEdits, editsBetween } from '../../src/ui/patch.ts';
import { MAX_SAMPLES, withSample } from '../../src/ui/timeline.ts';

const overTheWire = (value) => JSON.parse(JSON.stringify(value));

describe('the edits between two screens', () => {
  const { screen } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(0, 1, 'x', null),
      fc.array(tie('value'), { maxLength: 4 }),
      tie('screen'),
    ),
    screen: fc.dictionary(fc.constantFrom('a', 'b', 'length'), fc.option(tie('value'), { nil: undefined })),
  }));

  it('take the page from each to the next, and leave the one before as it was', () => {
    const property = fc.property(fc.array(screen), (screens) => {
      let [sent, shown] = [];
      for (const next of screens) {
        const [before, text] = [shown, JSON.stringify(shown)];
        shown = applyEdits(shown, overTheWire(editsBetween(sent, next)));
        expect(overTheWire(shown)).toEqual(overTheWire(next));
        expect(JSON.stringify(before)).toBe(text);
        sent = next;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('name only what differs, so that the rest keeps its identity', () => {
    const [before, after] = ['old', 'new'].map((phase) => ({ cells: [{ phase: 'same' }, { phase }] }));
    const edits = editsBetween(before, after);
    expect(edits).toEqual([[['cells', 1, 'phase'], 'new']]);
    expect(applyEdits(before, edits).cells[0]).toBe(before.cells[0]);
  });
});

describe('a timeline', () => {
  it('takes only changes, and stays bounded with its first and its latest samples', () => {
    let samples = [];
    for (let at = 0; at < 5000; at++) samples = withSample(samples, { at, counts: { ready: at >> 1 } });
    expect(samples.length).toBeLessThanOrEqual(MAX_SAMPLES);
    expect([samples[0], ...samples.slice(-3)].map(({ at }) => at)).toEqual([0, 4994, 4996, 4998]);
  });
});
