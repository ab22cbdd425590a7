import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';
import { LAYERS, layersRule } from './scripts/layers.js';

const message = 'Pure folders touch no clock, disk or network.';
const PURITY = {
  'no-restricted-globals': [
    'error',
    'process',
    'console',
    'fetch',
    'performance',
    'setTimeout',
    'setInterval',
  ],
  'no-restricted-syntax': [
    'error',
    { selector: 'MemberExpression[object.name="Date"][property.name="now"]', message },
    { selector: 'MemberExpression[object.name="Math"][property.name="random"]', message },
    { selector: 'NewExpression[callee.name="Date"][arguments.length=0]', message },
  ],
};
const layers = Object.entries(LAYERS);
const pureFolders = layers.flatMap(([path, { pure }]) => (pure ? `src/${path}/**` : []));
const effectfulFiles = layers.flatMap(([path, { pure }]) =>
  !pure && path.endsWith('.ts') ? `src/${path}` : [],
);

export default defineConfig(
  { ignores: ['dist', 'out'] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  {
    files: ['src/**/*.{ts,tsx}', 'scripts/**/*.ts', 'bench/**/*.ts'],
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
  {
    files: ['src/**/*.{ts,tsx}'],
    plugins: { kcc: { rules: { layers: layersRule } } },
    rules: { 'kcc/layers': 'error' },
  },
  { files: pureFolders, ignores: effectfulFiles, rules: PURITY },
);
