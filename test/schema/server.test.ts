/** The API server's dry run is the oracle for schemas, rules and metadata. */
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { resourceOfCrd } from '../../src/api/crd.ts';
import { builtInCrds } from '../../src/api/crds.ts';
import { parseDuration } from '../../src/api/duration.ts';
import { goJson } from '../../src/api/go-json.ts';
import { CRDS, NODE_FILE_SETS } from '../../src/api/names.ts';
import { finish } from '../../src/api/steps.ts';
import { admit } from '../../src/manifests/admit/admit.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { loadManifests } from '../../src/manifests/read.ts';
import { checkValue } from '../../src/schema/check/check.ts';
import { fitsFormat } from '../../src/api/values/formats.ts';
import { describePath } from '../../src/schema/problem.ts';
import { parseQuantity } from '../../src/api/values/quantity.ts';
import { SHARED } from '../support/environment.ts';
import { describeCluster, describeShared, useCluster } from '../support/suites.ts';
import { CRD_CHANGES, SPEC_SCHEMAS } from './cases/crds.ts';
import { FORMAT_CASES } from './cases/formats.ts';
import { OPERATORS, withSlips } from './cases/operators.ts';
import { Dice, randomExpression, randomSchema, randomValue } from './cases/random.ts';
import { FAILING_RULES, LAX_RULES, REFUSED_RULES, SELF, SELF_SCHEMA, TRUE_RULES } from './cases/rules.ts';

// Each test's clock runs while the others have the server.
vi.setConfig({ testTimeout: 240_000 });

let kinds = 0;

/** The second argument is laid over the parts of the CRD. */
function crdWith(specSchema, { root, version, names, spec, metadata } = {}) {
  const kind = `Case${kinds++}`;
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: specSchema }, ...root } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.example.com`, ...metadata },
    spec: {
      group: 'example.com',
      scope: 'Cluster',
      names: { kind, plural, ...names },
      versions: [{ name: 'v1', served: true, storage: true, schema, ...version }],
      ...spec,
    },
  };
}

function objectOf({ spec: { group, names, versions, scope } }, spec) {
  const metadata = scope === 'Cluster' ? { name: 'a' } : { name: 'a', namespace: 'default' };
  return { apiVersion: `${group}/${versions[0].name}`, kind: names.kind, metadata, spec };
}

function admitted(object, crds = []) {
  return admit([{ object, file: 'a.yaml', line: 1, modifiedAt: 0, lineOf: () => 1 }], { crds }).manifests[0];
}

const withRules = (schema, rules) => ({ ...schema, 'x-kubernetes-validations': rules });

// The tests run together, because the server holds the first write to a new CRD for two seconds.
describeCluster('beside the API server', () => {
  const cluster = useCluster({ audit: false });

  async function dryRun(resource, object) {
    try {
      return {
        stored: await cluster.client.create(resource, object, { dryRun: true, strict: true }),
        causes: [],
      };
    } catch (error) {
      if (!(error instanceof ApiError) || ![400, 422, 500].includes(error.code)) throw error;
      return { refusal: error.message, causes: error.details?.causes ?? [] };
    }
  }

  const resourceOf = (crd) => resourceOfCrd(crd, crd.spec.versions[0].name);

  async function causesFor(schema, spec) {
    const crd = crdWith(schema);
    await cluster.apply(crd);
    return (await dryRun(resourceOf(crd), objectOf(crd, spec))).causes;
  }

  /** Compares the verdicts, and what is stored of the accepted objects. */
  async function compare(crd, objects) {
    const answers = await Promise.all(objects.map((object) => dryRun(resourceOf(crd), object)));
    const disagreements = objects.flatMap((object, index) => {
      const { stored, refusal } = answers[index];
      const ours = admitted(object, [crd]);
      const agree = stored
        ? !ours.problems[0] && goJson(stored.spec) === goJson(ours.object.spec)
        : ours.problems[0];
      const schemas = Object.keys(object.spec ?? {}).map(
        (key) => crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties?.[key],
      );
      const [server, kcc] = [refusal ?? stored.spec, ours.problems[0]?.message ?? ours.object.spec];
      return agree
        ? []
        : [object.spec, server, kcc, schemas, object.metadata].map(goJson).join(' | ').slice(0, 2000);
    });
    expect(disagreements.slice(0, 8)).toEqual([]);
    return answers.map(({ stored }) => (stored ? 'accepted' : 'refused'));
  }

  const BOTH = new Set(['accepted', 'refused']);

  async function expectAgreement(crd, objects) {
    expect(new Set(await compare(crd, objects))).toEqual(BOTH);
  }

  /** The positions of the rules that the server refuses in a CRD. */
  async function refusedRules(rules) {
    const { causes } = await dryRun(CRDS, crdWith(withRules(SELF_SCHEMA, rules)));
    const positions = causes.map(({ field, message }) => [/validations\[(\d+)\]/.exec(field)?.[1], message]);
    return new Map(positions.filter(([at]) => at).map(([at, message]) => [Number(at), message]));
  }

  it.concurrent('gives the same verdict, pruning and defaults for random schemas and values', async () => {
    const dice = new Dice();
    const wrapped = () => ({ type: 'object', properties: { v: randomSchema(dice, 2) } });
    const fields = dice.times(200, (i) => [`f${i}`, wrapped()]);
    const crd = crdWith({ type: 'object', properties: Object.fromEntries(fields) });
    await cluster.apply(crd);
    const specs = fields.flatMap(([key, schema]) =>
      dice.times(5, () => ({ [key]: { v: randomValue(dice, schema.properties.v) } })),
    );
    await expectAgreement(
      crd,
      specs.map((spec) => objectOf(crd, spec)),
    );
  });

  it.concurrent('agrees on every slip in the objects of realistic CRDs', async () => {
    const checks = OPERATORS.map(async ({ spec, root = {}, version, object }) => {
      const crd = crdWith(spec, { root: { ...root, properties: { ...root.properties, spec } }, version });
      expect(admitted(crd).problems).toEqual([]);
      await cluster.apply(crd);
      const objects = withSlips(object).map((fields) => ({ ...objectOf(crd), ...fields }));
      const [unchanged, ...others] = await compare(crd, objects);
      expect([unchanged, new Set(others)]).toEqual(['accepted', BOTH]);
    });
    await Promise.all(checks);
  });

  it.concurrent('agrees on every format, for known texts and for mutations of them', async () => {
    const dice = new Dice();
    const texts = Object.entries(FORMAT_CASES).map(([format, [good, bad]]) => {
      const mutations = dice.times(40, () => dice.mutate(dice.pick(good), '0019afzTZ-:./ @%=+_é'));
      return [format, [...good, ...bad, ...mutations]];
    });
    const properties = texts.map(([format]) => [
      format,
      { type: 'array', items: { type: 'string', format } },
    ]);
    const causes = await causesFor(
      { type: 'object', properties: Object.fromEntries(properties) },
      Object.fromEntries(texts),
    );
    const refused = new Set(causes.map(({ field }) => field));
    const disagreements = texts.flatMap(([format, list]) =>
      list
        .filter((text, i) => fitsFormat(text, format) === refused.has(`spec.${format}[${i}]`))
        .map((text) => `${format} ${JSON.stringify(text)}: kcc says ${fitsFormat(text, format)}`),
    );
    expect(disagreements).toEqual([]);
  });

  it.concurrent('agrees on which numbers are multiples, rounding errors and all', async () => {
    const factors = [0.1, 0.01, 0.25, 0.3, 1.1, 1.5, 3];
    const numbers = [...new Dice().times(60, (i) => (i - 20) / 10), 0.07, 19.99, 1.15, 4.35, 1e21];
    const properties = factors.map((multipleOf, i) => [
      `f${i}`,
      { type: 'array', items: { type: 'number', multipleOf } },
    ]);
    const schema = { type: 'object', properties: Object.fromEntries(properties) };
    const spec = Object.fromEntries(properties.map(([key]) => [key, numbers]));
    const server = (await causesFor(schema, spec)).map(({ field }) => field);
    const ours = finish(checkValue(spec, schema)).problems.map(({ path }) => describePath(['spec', ...path]));
    expect(ours.sort()).toEqual(server.sort());
  });

  it.concurrent('rounds a bound to a float, as the server does', async () => {
    const schema = { type: 'array', items: { type: 'integer', maximum: 2n ** 53n + 1n } };
    const spec = [2n ** 53n, 2n ** 53n + 1n];
    expect((await causesFor(schema, spec)).map(({ field }) => field)).toEqual(['spec[1]']);
    expect(finish(checkValue(spec, schema)).problems.map(({ path }) => path)).toEqual([[1]]);
  });

  it.concurrent('agrees on names, labels, annotations and the rest of metadata', async () => {
    const dice = new Dice();
    const owner = { apiVersion: 'v1', kind: 'Node', name: 'n', uid: '1', controller: true };
    const word = (base) => dice.mutate(base, 'aZ0-_./ é');
    const variants = [
      ...dice.times(30, () => ({ name: word('a.b-c') })),
      ...dice.times(30, () => ({ labels: { [word('a.b/c')]: 'v' } })),
      ...dice.times(20, () => ({ labels: { k: word('a_b') } })),
      ...dice.times(20, () => ({ annotations: { [word('A.b/c')]: 'any text' } })),
      ...[253, 254].map((length) => ({ name: 'a'.repeat(length) })),
      ...[63, 64].flatMap((n) => [{ labels: { k: 'v'.repeat(n) } }, { labels: { ['k'.repeat(n)]: '' } }]),
      ...[262143, 262144].map((length) => ({ annotations: { k: 'v'.repeat(length) } })),
      ...[1, true, null, {}].map((value) => ({ labels: { k: value } })),
      ...[
        { labels: null },
        { labels: [] },
        { lables: {} },
        { namespace: 'ignored' },
        { creationTimestamp: null },
      ],
      ...[
        { creationTimestamp: 'today' },
        { finalizers: ['a/b'] },
        { finalizers: ['a b'] },
        { generation: '1' },
      ],
      ...[{ generateName: 'a-' }, { generateName: 'A-' }],
      ...[[owner], [owner, { ...owner, uid: '2' }], [{ name: 'n' }]].map((list) => ({
        ownerReferences: list,
      })),
    ];
    const crd = builtInCrds().find(({ spec }) => spec.names.kind === NODE_FILE_SETS.kind);
    const base = objectOf(crd, { stream: 'a' });
    await expectAgreement(
      crd,
      variants.map((more) => ({ ...base, metadata: { name: 'a', ...more } })),
    );
  });

  async function expectAgreementOnKinds(crds, count) {
    const dice = new Dice();
    const verdicts = crds.map((crd) => {
      const { spec } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
      return compare(
        crd,
        dice.times(count, () => objectOf(crd, randomValue(dice, spec))),
      );
    });
    expect(new Set((await Promise.all(verdicts)).flat())).toEqual(BOTH);
  }

  it.concurrent('agrees on random objects of our own kinds', () => expectAgreementOnKinds(builtInCrds(), 50));

  describe.concurrent('rules', () => {
    it.concurrent('finds the same rules true, and the same ones failing', async () => {
      const rules = [...TRUE_RULES, ...FAILING_RULES].map((rule) => ({ rule, message: `<${rule}>` }));
      expect([...(await refusedRules(rules))].map(([at, why]) => [rules[at].rule, why])).toEqual([]);
      const causes = await causesFor(withRules(SELF_SCHEMA, rules), SELF);
      const named = causes.map(({ message }) => /<(.*)>$/s.exec(message)?.[1] ?? message);
      expect(named).toEqual(FAILING_RULES);
      expect(causes.filter(({ message }) => !/evaluating rule|for rule/.test(message))).toEqual([]);
    });

    it.concurrent('refuses the same rules when they are written', async () => {
      const rules = [...REFUSED_RULES, ...LAX_RULES];
      const refused = await refusedRules(rules.map((rule) => ({ rule })));
      expect(rules.filter((_, index) => !refused.has(index))).toEqual([]);
    });

    it.concurrent('computes the same values and errors for random expressions', async () => {
      const dice = new Dice();
      const all = dice.times(400, (i) => {
        const expression = randomExpression(dice, dice.pick([...'IISSBBDL']), 3);
        return {
          rule: `${i} < 0`,
          message: `#${i} error`,
          messageExpression: `'#${i} <%s>'.format([${expression}])`,
        };
      });
      // The server refuses what it estimates to be costly, and constant errors.
      let taken = all;
      for (let refused; (refused = await refusedRules(taken)).size > 0;) {
        taken = taken.filter((_, index) => !refused.has(index));
      }
      const schema = withRules(SELF_SCHEMA, taken);
      const server = (await causesFor(schema, SELF)).map(({ message }) =>
        message.slice(message.indexOf('#')),
      );
      const ours = finish(checkValue(SELF, schema)).problems.map(({ message }) => message);
      const explained = (messages) =>
        messages.map((text) => `${text} from ${all[parseInt(text.slice(1))]?.messageExpression}`);
      expect(explained(ours)).toEqual(explained(server));
      expect(server.length).toBeGreaterThan(300);
    });

    it.concurrent('puts the same messages at the same fields', async () => {
      const item = { type: 'integer', nullable: true };
      const schema = withRules(
        {
          type: 'object',
          properties: {
            max: { type: 'integer', default: 3 },
            list: {
              type: 'array',
              maxItems: 5,
              items: withRules(item, [{ rule: 'self > 0', message: 'item' }]),
            },
            absent: withRules(item, [{ rule: 'false' }]),
            fixed: withRules(item, [{ rule: 'self == oldSelf + 1' }]),
          },
        },
        [
          { rule: 'self.max > 3' },
          { rule: '1 < 0', messageExpression: "'max is %d'.format([self.max])", fieldPath: '.max' },
          { rule: '2 < 0', message: 'plain', messageExpression: "' '", fieldPath: "['list']" },
          { rule: 'false', message: 'one line', messageExpression: "'a\\nb'" },
          { rule: 'oldSelf.hasValue()', message: 'new', optionalOldSelf: true },
        ],
      );
      const spec = { list: [1, null, 0], fixed: 1 };
      const server = (await causesFor(schema, spec)).map(
        ({ field, message }) => `${field}: ${message.replace(/^Invalid value: ("\w+": |\d+: )?/, '')}`,
      );
      const ours = finish(checkValue(spec, schema)).problems.map(
        (p) => `${describePath(['spec', ...p.path])}: ${p.message}`,
      );
      expect(ours).toEqual(server);
    });

    it.concurrent("shows a root's rules its kind and name", async () => {
      const rule =
        "self.kind.startsWith('Case') && self.apiVersion == 'example.com/v1' && self.metadata.name == self.spec.of";
      const metadata = { type: 'object', properties: { name: { type: 'string', maxLength: 2 } } };
      const spec = { type: 'object', properties: { of: { type: 'string' } } };
      const crd = crdWith(spec, { root: withRules({ properties: { spec, metadata } }, [{ rule }]) });
      await cluster.apply(crd);
      const pairs = [
        ['a', 'a'],
        ['a', 'b'],
        ['abc', 'abc'],
      ];
      await expectAgreement(
        crd,
        pairs.map(([name, of]) => ({ ...objectOf(crd, { of }), metadata: { name } })),
      );
    });
  });

  /** The texts for which a rule over `self.text`, and what kcc made of it in `self.ours`, doesn't hold. */
  async function textsFailing(rule, cases) {
    const text = { type: 'string', maxLength: 60 };
    const items = withRules({ type: 'object', properties: { text, ours: text } }, [{ rule }]);
    const causes = await causesFor({ type: 'array', maxItems: 2000, items }, cases);
    return causes.map(({ field, message }) => [cases[/\d+/.exec(field)?.[0]], message]);
  }

  it.concurrent('reads fuzzed quantities to the same value', async () => {
    const dice = new Dice();
    const seeds = [
      '1',
      '1.5Gi',
      '-100m',
      '12e3',
      '0.0000000001',
      '9Ei',
      '123456789012345678901k',
      '+.5E-2',
      '7n',
    ];
    const texts = dice.times(1500, () =>
      dice.mutate(dice.mutate(dice.pick(seeds), '0159.-+eEikKMmu '), '05.i'),
    );
    const cases = texts
      .filter((text) => /^[-+]?\.?\d/.test(text) && !/e[-+]?\d{3}/i.test(text))
      .map((text) => {
        const parsed = parseQuantity(text);
        return parsed.ok ? { text, ours: `${parsed.value.nanos}n` } : { text };
      });
    const rule = 'has(self.ours) ? quantity(self.text) == quantity(self.ours) : !isQuantity(self.text)';
    expect(
      await textsFailing(
        rule,
        cases.filter(({ ours = '' }) => ours.length <= 60),
      ),
    ).toEqual([]);
  });

  it.concurrent('reads fuzzed durations to the same value', async () => {
    const dice = new Dice();
    const seeds = ['0', '1h30m', '1.5h', '-90s', '.5ms', '300µs', '7ns', '2562047h', '+1.s'];
    const cases = dice.times(800, () => {
      const text = dice.mutate(dice.pick(seeds), '0159.-+hmsnuμd ');
      const parsed = parseDuration(text);
      return parsed.ok ? { text, ours: String(parsed.value * 1e6) } : { text };
    });
    const error = 'double(int(duration(self.text))) - double(self.ours)';
    const close = `[${error}].all(e, e * e <= 1.0 + double(self.ours) * double(self.ours) * 1e-28)`;
    const unread = await textsFailing(
      `duration(self.text) == duration(self.text) ? has(self.ours) && ${close} : true`,
      cases,
    );
    expect(unread.map(([one]) => one)).toEqual(cases.filter(({ ours }) => ours === undefined));
    expect(unread.filter(([, message]) => !message.includes('evaluating rule'))).toEqual([]);
  });

  it.concurrent('refuses the same broken CRDs', async () => {
    const cases = [...SPEC_SCHEMAS, ...CRD_CHANGES].map(goJson);
    const crds = [
      ...SPEC_SCHEMAS.map((spec) => crdWith(spec)),
      ...CRD_CHANGES.map((changes) => crdWith({ type: 'object' }, changes)),
    ];
    const verdicts = (test) => Promise.all(crds.map(async (crd, i) => [cases[i], await test(crd)]));
    expect(await verdicts((crd) => admitted(crd).problems.length === 0)).toEqual(
      await verdicts(async (crd) => (await dryRun(CRDS, crd)).stored !== undefined),
    );
  });

  describeShared("with Katalyst's CRDs", () => {
    it.concurrent('accepts them, and agrees on random objects of each', async () => {
      const { objects, problems } = await loadManifests([join(SHARED, 'katalyst', 'crds')]);
      expect(problems).toEqual([]);
      const targets = objects.filter(({ spec }) => spec.names.kind.endsWith('Configuration'));
      await cluster.apply(targets);
      await expectAgreementOnKinds(targets, 100);
    });
  });
});
