/** Short ways to write a release, and to read what it renders to. */
import { expect } from 'vitest';
import { finish } from '../../src/api/steps.ts';
import { createRenderer } from '../../src/render/renderer.ts';

export const SEED = { seed: 20_240_607, numRuns: 300 };

export function deepFreeze(value) {
  if (typeof value === 'object' && value !== null && !Object.isFrozen(value)) {
    Object.values(Object.freeze(value)).forEach(deepFreeze);
  }
  return value;
}

export function node(facts = {}) {
  const capacity = { cpu: '4', memory: '16Gi' };
  return { name: 'n1', labels: {}, annotations: {}, nodeInfo: {}, capacity, ...facts };
}

export function release(fields = {}) {
  const target = { kind: 'NodeFileSet', name: 'base' };
  return { stream: 'app', target, typed: false, config: {}, policies: [], inputs: {}, ...fields };
}

export function fileSet(files, fields = {}) {
  return release({ config: { files }, ...fields });
}

/** A typed target's config is its file's data, which keeps paths short. */
export function typed(config, fields = {}) {
  return release({ typed: true, target: { kind: 'App', name: 'base', namespace: 'ns' }, config, ...fields });
}

export function plaintext(name, ...overriders) {
  return { name, spec: { overriders: { plaintext: overriders } } };
}

export function rendererOf(given) {
  const renderer = createRenderer(given);
  return (facts, policies?) => finish(renderer(facts, policies));
}

/** Frozen, so that every test also shows that rendering mutates nothing. */
export function render(given, facts = {}) {
  return rendererOf(deepFreeze(given))(deepFreeze(node(facts)));
}

export function passed(rendered) {
  expect(rendered.fault).toBeUndefined();
  return rendered;
}

export function textOf(rendered) {
  return passed(rendered).bundle.files[0].content.toString();
}

export function dataOf(rendered) {
  return JSON.parse(textOf(rendered));
}

/** `Kind/name Reason: message`. */
export function faultOf(rendered) {
  expect(rendered.ok).toBe(false);
  const { by, reason, message } = rendered.fault;
  return `${by.kind}/${by.name} ${reason}: ${message}`;
}

export function nested(levels) {
  let value = 1;
  for (let i = 0; i < levels; i++) value = { a: value };
  return value;
}
