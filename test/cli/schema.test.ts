import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { beforeAll, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { jsonSchemasOf } from '../../src/schema/json-schema.ts';
import { blocksOf } from '../docs/pages.ts';
import { runCli } from '../support/cli.ts';
import { REPO } from '../support/environment.ts';
import { tempDir } from '../support/temp-dir.ts';
import { configStream, fileSet } from './objects.ts';

const EXAMPLE = join(REPO, 'examples', 'fleet');
/** It refuses a schema with an unknown keyword. */
const newAjv = () => new Ajv({ strictTypes: false });
const ajv = newAjv();
const errorsIn = (object) => (ajv.validate('file:///all.json', object) ? [] : ajv.errors);

beforeAll(async () => {
  const out = tempDir();
  expect(await runCli(['schema', '--out', out, '-f', EXAMPLE])).toMatchObject({ code: 0, stderr: '' });
  const paths = readdirSync(out, { recursive: true }).filter((path) => path.endsWith('.json'));
  expect(paths).toContain('nodeconfig.dev/nodefileset_v1alpha1.json');
  for (const path of paths)
    ajv.addSchema({ $id: `file:///${path}`, ...JSON.parse(readFileSync(join(out, path), 'utf8')) });
});

const examples = () =>
  [
    ...readdirSync(EXAMPLE).map((name) => readFileSync(join(EXAMPLE, name), 'utf8')),
    ...blocksOf('yaml').flatMap(([, block]) => (block.startsWith('apiVersion:') ? block : [])),
  ].flatMap((text) => parseAllDocuments(text, { version: '1.1' }).map((document) => document.toJS()));

it('passes every manifest of the docs and the example fleet', () => {
  expect(examples().length).toBeGreaterThan(40);
  expect(examples().flatMap(errorsIn)).toEqual([]);
});

it.each([
  [fileSet('a', 'a', {}, { priorty: 1 }), '/spec'],
  [fileSet('a', 'a', {}, { priority: 'high' }), '/spec/priority'],
  [configStream('a', { driftPolicy: 'Ignore' }), '/spec/driftPolicy'],
  [configStream('a', { rollout: { maxUnavailable: true } }), '/spec/rollout/maxUnavailable'],
])('finds mistake %#', (object, instancePath) => {
  expect(errorsIn(object)[0]).toMatchObject({ instancePath });
});

it('checks a typed target by the CRD in the files', () => {
  const target = examples().find(
    ({ apiVersion, spec }) => !apiVersion.startsWith('nodeconfig') && spec?.config,
  );
  expect(errorsIn({ ...target, spec: { config: { unheardOf: 1 } } })[0]).toMatchObject({
    instancePath: '/spec/config',
  });
});

it('reads null, defaults, exclusive bounds and alternatives as the API server does', () => {
  const spec = {
    type: 'object',
    required: ['level'],
    oneOf: [
      { required: ['a'], properties: { a: { minimum: 0, exclusiveMinimum: true } } },
      { required: ['b'] },
    ],
    properties: {
      level: { type: 'string', default: 'low', enum: ['low'], nullable: true },
      a: { type: 'integer' },
      b: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    },
  };
  const versions = [
    { name: 'v1', served: true, schema: { openAPIV3Schema: { type: 'object', properties: { spec } } } },
  ];
  const [{ schema }] = jsonSchemasOf({ spec: { group: 'x.io', names: { kind: 'X' }, versions } });
  const check = newAjv().compile(JSON.parse(JSON.stringify(schema)));
  const specs = [
    { a: 1 },
    { a: 1, level: null },
    { b: { any: 1 } },
    { a: 0 },
    { a: 1, b: {} },
    { a: 1, c: 1 },
  ];
  const verdicts = specs.map((spec) => check({ apiVersion: 'x.io/v1', kind: 'X', metadata: {}, spec }));
  expect(verdicts).toEqual([true, true, true, false, false, false]);
});
