/** kubectl sends the same files to a real API server, and what it serves back must hash as what we read. */
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseDocument, stringify } from 'yaml';
import { configHash, goJson } from '../../src/api/go-json.ts';
import { parseJson } from '../../src/api/json-text.ts';
import { describeFileProblem } from '../../src/manifests/manifest.ts';
import { loadManifests } from '../../src/manifests/read.ts';
import { Dice, SEED } from '../schema/cases/random.ts';
import { CONTROL_PLANE, describeIf, matchingKubectl, useCluster } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';
import { BROKEN_MAPS, fileSetWith, MAPS, SAVED_FORMS, SCALARS } from './cases/yaml.ts';

describeIf([CONTROL_PLANE, matchingKubectl()], 'beside kubectl', () => {
  const cluster = useCluster({ audit: false });

  /** The text of each accepted object's config, by name. kubectl writes it with Go's own JSON. */
  async function served(dir) {
    const template = 'jsonpath={.metadata.name} {.spec.config}{"\\n"}';
    const { stdout } = await cluster.kubectl(['create', '--dry-run=server', '-f', dir, '-o', template]);
    const lines = stdout.split('\n').filter(Boolean);
    return new Map(lines.map((line) => [line.split(' ')[0], line.slice(line.indexOf(' ') + 1)]));
  }

  async function expectAgreement(files, accepted) {
    const dir = tempDir(files);
    const [theirs, { objects, problems }] = await Promise.all([served(dir), loadManifests([dir])]);
    const ours = new Map(objects.map(({ metadata, spec }) => [metadata.name, spec.config]));
    const disagreements = [...new Set([...theirs.keys(), ...ours.keys()])]
      .map((name) => ({
        name,
        kubectl: theirs.get(name),
        kcc: ours.has(name) ? goJson(ours.get(name)) : undefined,
      }))
      .filter(({ kubectl, kcc }) => kubectl !== kcc)
      .map((one) => ({
        ...one,
        text: String(files[`${one.name}.yaml`]).split(' data:\n')[1]?.slice(0, 400),
      }));
    expect(disagreements).toEqual([]);
    expect(theirs.size, problems.map(describeFileProblem).join('\n')).toBe(accepted);
    for (const [name, text] of theirs) expect(configHash(parseJson(text))).toBe(configHash(ours.get(name)));
  }

  const filesOf = (maps) =>
    Object.fromEntries(maps.map((map, i) => [`c${i}.yaml`, fileSetWith(`c${i}`, map)]));

  it('reads the known scalars and maps alike, and refuses the same ones', async () => {
    const good = [...SCALARS.map(([text]) => `v: ${text}`), ...MAPS.map(([text]) => text)];
    await expectAgreement(filesOf([...good, ...BROKEN_MAPS.map(([text]) => text)]), good.length);
  });

  it('reads a file alike, however it was saved', async () => {
    const files = Object.entries(SAVED_FORMS).map(([name, save]) => [
      `${name}.yaml`,
      save(`${name}-a`, `${name}-b`),
    ]);
    await expectAgreement(Object.fromEntries(files), 2 * files.length);
  });

  it('reads fuzzed numbers alike, as values and as keys', async () => {
    const dice = new Dice();
    const seeds = [
      '0',
      '17',
      '0644',
      '0x1f',
      '0b11',
      '0o17',
      '1.5',
      '.25',
      '1e5',
      '-2.5E-3',
      '1_000',
      '12345678901234567',
    ];
    const fuzzed = () => dice.mutate(dice.mutate(dice.pick(seeds), '0189._+-eExob'), '07._');
    const texts = dice.times(1200, fuzzed).filter((text) => /\d/.test(text));
    await expectAgreement(
      filesOf(
        texts.flatMap((_, i) =>
          i % 10
            ? []
            : texts
                .slice(i, i + 10)
                .map((text, j) => `k${j}: ${text}\nm${j}:\n  ${text}: 1`)
                .join('\n'),
        ),
      ),
      Math.ceil(texts.length / 10),
    );
  });

  it('reads random values alike in every style of YAML, and in JSON', async () => {
    const unit = fc.constantFrom(...'ab Z09\n\n\t:#-\'"\\<&{[,*!|>%é😀\uff5e');
    const text = fc.oneof(
      // kubectl refuses a block that starts with a tab, which the known maps cover.
      fc.string({ unit, maxLength: 30 }).filter((one) => !/^\n*\t/.test(one)),

      fc.constantFrom('yes', '0644', '1e3', '~', '10', '9'),
    );
    const number = fc.oneof(
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    );
    const { map } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        text,
        number,
        fc.boolean(),
        fc.constant(null),
        tie('map'),
        fc.array(tie('value'), { maxLength: 3 }),
      ),
      map: fc.dictionary(fc.string({ unit, maxLength: 6 }), tie('value'), {
        maxKeys: 4,
        noNullPrototype: true,
      }),
    }));
    const style = fc.record({
      version: fc.constant('1.1'),
      collectionStyle: fc.constantFrom('any', 'block', 'flow'),
      defaultStringType: fc.constantFrom(
        'PLAIN',
        'QUOTE_SINGLE',
        'QUOTE_DOUBLE',
        'BLOCK_LITERAL',
        'BLOCK_FOLDED',
      ),
      defaultKeyType: fc.constantFrom('QUOTE_DOUBLE', 'QUOTE_SINGLE'),
      indentSeq: fc.boolean(),
      lineWidth: fc.constantFrom(0, 25),
    });
    const samples = fc.sample(fc.tuple(map, style), { seed: SEED, numRuns: 120 });
    // Now and then the writer produces what it can't read itself.
    const maps = samples
      .map(([value, options]) => stringify({ v: value }, options))
      .filter((map) => parseDocument(map).errors.length === 0);
    const jsons = samples.slice(0, 40).map(([data], i) => {
      const spec = { stream: 'a', config: { files: { a: { data } } } };
      return [
        `j${i}.json`,
        goJson({
          apiVersion: 'nodeconfig.dev/v1alpha1',
          kind: 'NodeFileSet',
          metadata: { name: `j${i}` },
          spec,
        }),
      ];
    });
    await expectAgreement({ ...filesOf(maps), ...Object.fromEntries(jsons) }, maps.length + jsons.length);
  });
});
