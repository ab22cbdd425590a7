import { expect, it } from 'vitest';
import { comparisonMarkdown } from '../../src/cli/text/diff-markdown.ts';

const group = (more) => ({
  stream: 'app',
  nodes: ['a'],
  diff: '',
  actions: [],
  pods: [],
  bindings: [],
  ...more,
});
const markdown = (groups, warnings = []) =>
  comparisonMarkdown({ groups, held: [], waiting: [], unmatched: [], delays: [] }, warnings).join('\n');

it("keeps users' text inside code, whatever backticks and line breaks it has", () => {
  const text = markdown([group({ diff: ' ```\n+<b>@all</b>\u001b\n', actions: ['exec `a`\n# b'] })], ['``']);
  expect(text).toContain('\n````diff\n ```\n+<b>@all</b>\\u001b\n````\n');
  expect(text).toContain('- **Runs:** `` exec `a`\\n# b ``\n');
  expect(text).toContain('- ``` `` ```\n');
});

it('fits a comment on GitHub, closes every block, and says what it leaves out', () => {
  const groups = Array.from({ length: 5000 }, (_, i) =>
    group({ nodes: [`n${i}`], diff: '+line\n'.repeat(3000) }),
  );
  const text = markdown(groups, Array(100).fill('w'.repeat(5000)));
  const shown = text.match(/<details>/g).length;
  expect(text.length).toBeLessThan(65_536);
  expect([text.match(/^<\/details>/gm).length, text.match(/^```$/gm).length]).toEqual([shown, shown]);
  expect(text).toMatch(/^### kcc diff\n\n5000 nodes would change/);
  expect(text).toContain('The diff is cut short');
  expect(text).toContain('- and 80 more');
  expect(text).toContain(`no room here for ${5000 - shown} more groups`);
});
