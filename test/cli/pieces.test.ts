import { stripVTControlCharacters } from 'node:util';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { makeBundle } from '../../src/api/bundle.ts';
import { merged } from '../../src/fleet/model/after-apply.ts';
import { bundleChange } from '../../src/views/diff/bundle-change.ts';
import { explanationOf } from '../../src/views/explain.ts';
import { explanationText } from '../../src/cli/text/explain.ts';
import { parseSetting, withSettings } from '../../src/operations/override/settings.ts';
import { startingConfig } from '../../src/operations/override/starting-config.ts';
import { barOf } from '../../src/cli/text/progress.ts';
import { overviewText } from '../../src/cli/text/status.ts';
import { wrap } from '../../src/cli/text/layout.ts';
import { files, World } from '../plan/world.ts';

const bundle = (text, handling = {}) =>
  makeBundle('s', [{ name: 'f', mode: 0o644, inPlace: false, content: Buffer.from(text) }], handling);

describe('--set', () => {
  it.each([
    ['a.b=1', ['a', 'b'], 1],
    ["a['k=v']=x=y", ['a', 'k=v'], 'x=y'],
    ['a[0]={b: [yes]}', ['a', 0], { b: [true] }],
    ['a="1"', ['a'], '1'],
    ['a=', ['a'], ''],
  ])('reads %s', (text, path, value) => expect(parseSetting(text)).toEqual({ path, value }));

  it.each([
    ['a', 'write PATH=VALUE'],
    ['a..b=1', 'is not a field path'],
    ['a=[', 'the value is no YAML'],
  ])('refuses %s', (text, message) => expect(() => parseSetting(text)).toThrow(message));

  it('refuses to split a key at its dots', () => {
    const config = { data: { 'net.core.somaxconn': 1 } };
    expect(() => withSettings(config, [parseSetting('data.net.core.somaxconn=2')])).toThrow(
      "['net.core.somaxconn']",
    );
    expect(withSettings(config, [parseSetting('data.net.other=2')]).data.net).toEqual({ other: 2 });
  });
});

describe("kubectl's merge", () => {
  it.each([
    ['removes what was applied before', { a: 1, b: 2 }, [{ a: 1, b: 2 }], { a: 1 }, { a: 1 }],
    [
      'keeps what another writer set',
      { a: { b: 1, c: 2 } },
      [{ a: { b: 1 } }],
      { a: { b: 3 } },
      { a: { b: 3, c: 2 } },
    ],
    ['replaces lists', { a: [1, 2] }, [], { a: [3] }, { a: [3] }],
    ['removes by null', { a: 1 }, [], { a: null }, {}],
  ])('%s', (_, live, before, next, result) => expect(merged(live, before, next)).toEqual(result));
});

describe('a change of bundle', () => {
  it('is a diff that turns the old file into the new', () => {
    const text = fc
      .array(fc.constantFrom('a', 'b', '', '\n', '\n', '-c\n'), { maxLength: 40 })
      .map((parts) => parts.join(''));
    const property = fc.property(text, text, (before, after) => {
      fc.pre(before !== after);
      expect(applyPatch(before, bundleChange(bundle(before), bundle(after)).diff)).toBe(after);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('is still a diff when too many lines differ to look for the shortest', () => {
    const [before, after] = ['a', 'b'].map((letter) => `${letter}\n`.repeat(3000));
    expect(applyPatch(before, bundleChange(bundle(before), bundle(after)).diff)).toBe(after);
  });

  const onChange = [{ signal: { process: 'app' } }];
  it.each([
    ['new content', bundle('a'), bundle('b', { onChange }), ['signal SIGHUP to app']],
    ['a removal', bundle('a', { onChange }), undefined, ['signal SIGHUP to app']],
    ['new handling alone', bundle('a'), bundle('a', { onChange }), []],
    ['files that are kept', bundle('a', { onChange, deletionPolicy: 'Keep' }), undefined, []],
    ['a stream that only observes', bundle('a'), bundle('b', { onChange, mode: 'Observe' }), []],
  ])('names the actions for %s', (_, before, after, actions) => {
    expect(bundleChange(before, after).actions).toEqual(actions);
  });

  it('restarts nothing for a removal when the stream has just turned to Keep', () => {
    const change = bundleChange(bundle('a', { onChange }), undefined, true);
    expect(change).toMatchObject({ restarts: false, actions: [], note: expect.stringContaining('Keep') });
  });
});

describe('text', () => {
  it('wraps within 80 columns, and loses no word', () => {
    const property = fc.property(
      fc.array(fc.stringMatching(/^[a-z]{1,30}$/), { minLength: 1, maxLength: 50 }),
      (words) => {
        const lines = wrap(words.join(' '), '    ');
        expect(lines.filter((line) => line.length > 80)).toEqual([]);
        expect(lines.join(' ').trim().split(/ +/)).toEqual(words);
      },
    );
    fc.assert(property, { seed: 1 });
  });

  it('counts nodes at a gate, and those that are down, as waiting rather than moving', () => {
    const counts = { nodes: 21, ready: 1, moving: 2, waiting: 3, down: 4, held: 5, failed: 6 };
    const stream = {
      name: 's',
      targets: [],
      notices: [],
      state: 'reconciling',
      reason: 'RollingOut',
      ...counts,
    };
    const [, row] = overviewText({ freezes: [], streams: [stream], overrides: [] });
    expect(stripVTControlCharacters(row)).toMatch(/^s +1\/21 +2 +7 +5 +6 +RollingOut$/);
  });

  it('fills the progress bar only when every node is ready', () => {
    const bar = (ready, moving) => barOf({ nodes: 5000, ready, moving, failed: 0, held: 0 });
    expect(bar(2500, 500)).toBe(`[${'█'.repeat(20)}${'▒'.repeat(4)}${'·'.repeat(16)}] 2500/5000`);
    expect(bar(4999, 1)).toContain('▒]');
  });
});

describe('the start of an override', () => {
  it('is the revision of a node that has missed a stable release', () => {
    const world = new World(2, { rollout: {} });
    world.edit('main', { config: files('v1') });
    world.pass(5000);
    world.pass(120_000);
    world.setReady('n02', false);
    world.agents.get('n02').alive = false;
    world.edit('main', { config: files('v2') });
    world.settle();
    const stream = world.pass(31_000);
    expect(
      ['n01', 'n02'].map((name) => startingConfig(stream, stream.nodes.get(name), console.warn)),
    ).toEqual([files('v2'), files('v1')]);
  });
});

describe('an explanation', () => {
  it('promises no removal to a node that has files and no entry', () => {
    const world = new World(1);
    world.edit('main', { config: files('v1') });
    world.settle();
    world.targets.delete('main');
    world.states.set('n01', { ...world.states.get('n01'), spec: { streams: [] } });
    const stream = world.settle();
    const explanation = explanationOf(stream, stream.nodes.get('n01'), false);
    expect([world.contents(), explanation.next]).toEqual([['v1'], null]);
    expect(explanationText(explanation).join()).toContain('nothing tells the agent to remove');
  });
});
