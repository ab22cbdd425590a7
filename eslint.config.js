import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

const PURE = ['api', 'edit', 'resolve', 'schema', 'render', 'rollout', 'plan'];
const EFFECTFUL = ['controller', 'agent', 'install', 'sandbox', 'folder'];

/** The folders of src/ that each folder may import from. */
const MAY_IMPORT = {
  api: [],
  edit: ['api'],
  resolve: ['api'],
  schema: ['api'],
  render: ['api', 'edit', 'resolve', 'schema'],
  rollout: ['api', 'resolve'],
  plan: PURE,
  kube: ['api'],
  folder: PURE,
  agent: ['api', 'edit', 'kube'],
  controller: [...PURE, 'kube'],
  install: [...PURE, 'kube'],
  sandbox: [...PURE, 'kube', 'install'],
};

function layer([folder, allowed]) {
  const banned = [...PURE, ...EFFECTFUL, 'kube', 'cli'].filter((f) => f !== folder && !allowed.includes(f));
  const patterns = [{ regex: `^(\\.\\./)+(${banned.join('|')})/`, message: 'Imports point one way.' }];
  const rules = { 'no-restricted-imports': ['error', { patterns }] };
  if (PURE.includes(folder)) {
    const message = 'Pure folders touch no clock, disk or network.';
    patterns.push({ regex: '^(node:(?!(crypto|zlib|util|buffer)$)|chokidar|pino|@kubernetes)', message });
    rules['no-restricted-globals'] = [
      'error',
      'process',
      'fetch',
      'performance',
      'setTimeout',
      'setInterval',
    ];
    rules['no-restricted-syntax'] = [
      'error',
      { selector: 'MemberExpression[object.name="Date"][property.name="now"]', message },
      { selector: 'MemberExpression[object.name="Math"][property.name="random"]', message },
      { selector: 'NewExpression[callee.name="Date"][arguments.length=0]', message },
    ];
  }
  return { files: [`src/${folder}/**`], rules };
}

export default defineConfig(
  { ignores: ['dist', 'out'] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  {
    files: ['src/**/*.ts', 'scripts/**/*.ts', 'bench/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  Object.entries(MAY_IMPORT).map(layer),
);
