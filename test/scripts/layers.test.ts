import { ESLint } from 'eslint';
import ts from 'typescript-eslint';
import { describe, expect, it } from 'vitest';
import { REPO } from '../support/environment.ts';

// The files are imagined, so the rules that need types can't run on them.
const eslint = new ESLint({ cwd: REPO, overrideConfig: ts.configs.disableTypeChecked });

async function complaints(file, code) {
  const [{ messages }] = await eslint.lintText(code, { filePath: `src/${file}` });
  return messages.filter(({ ruleId }) => !ruleId?.startsWith('@typescript')).map(({ message }) => message);
}

describe('the layers', () => {
  it.each([
    ['cli/diff.ts', "import '../controller/controller.ts';", 'cli may not import from controller'],
    ['cli/text/a/b.ts', "void import('../../../controller/x.ts');", 'cli may not import from controller'],
    ['cli/diff.ts', "import './controller.ts';", 'cli may not import from cli/controller.ts'],
    ['cli/diff.ts', "import { x } from '../plan/plan.ts';", 'only types from plan'],
    ['views/diff/a.ts', "export * from '../../fleet/reader.ts';", 'views may not import from fleet'],
    ['views/a.ts', "export type X = import('../cli/main.ts').X;", 'views may not import from cli'],
    ['views/a.ts', "import '../api/../manifests/read.ts';", 'from manifests/read.ts'],
    ['views/a.ts', "void import('fs');", 'views is pure'],
    ['views/a.ts', 'Date.now();', 'no clock'],
    ['agent/a.ts', 'void import(`../${"plan"}/plan.ts`);', 'plain string'],
    ['edit/a.ts', "import '../render/renderer.ts';", 'edit may not import from render'],
    ['desired/a.ts', "import '../rollout/gate.ts';", 'desired may not import from rollout'],
    ['unknown/a.ts', "import '../api/json.ts';", 'in no layer'],
  ])('refuse in %s: %s', async (file, code, cause) => {
    expect(await complaints(file, code)).toEqual([expect.stringContaining(cause)]);
  });

  it.each([
    ['cli/controller.ts', "import '../controller/controller.ts';"],
    ['cli/diff.ts', "import type { X } from '../plan/types.ts';"],
    ['agent/a/b.ts', "import '../../edit/x.ts';"],
    ['render/a/b.ts', "import '../../edit/x.ts';"],
    ['rollout/a.ts', "import '../desired/x.ts';"],
    ['plan/a/b.ts', "import '../controller/x.ts';"],
    ['manifests/read.ts', "import 'node:fs'; Date.now();"],
  ])('allow in %s: %s', async (file, code) => {
    expect(await complaints(file, code)).toEqual([]);
  });
});
