/** Each node's files. This is the shape of `kcc render -o json`. */
import { isUtf8 } from 'node:buffer';
import type { Bundle, BundleFile } from '../api/bundle.ts';
import { compareUtf8 } from '../api/go-json.ts';
import type { ObjectRef } from '../api/object.ts';
import { bundleFinder, type Fleet, type Warn } from '../fleet/model/fleet.ts';
import { atRest } from '../plan/delivery.ts';
import type { NodePlan, StreamPlan } from '../plan/types.ts';

/** Undefined for a binary file. */
export function textOf({ content }: BundleFile): string | undefined {
  return isUtf8(content) && !content.includes(0) ? content.toString() : undefined;
}

export function modeOf({ mode }: BundleFile): string {
  return mode.toString(8).padStart(4, '0');
}

/** A file as a NodeFileSet would have it. */
export function fileData(file: BundleFile): object {
  const { name, path, owner, content } = file;
  const text = textOf(file);
  const body = text === undefined ? { binary: content.toString('base64') } : { content: text };
  return { name, path, mode: modeOf(file), owner, ...body };
}

export function nodesByName({ nodes }: StreamPlan, only?: string): NodePlan[] {
  const plans = [...nodes.values()].filter(({ state }) => (only ?? state.name) === state.name);
  return plans.sort((a, b) => compareUtf8(a.state.name, b.state.name));
}

/** What one node gets for one stream: with no `bundle`, nothing. Held nodes are left out. */
export interface NodeFiles {
  node: string;
  stream: string;
  winner?: ObjectRef;
  bundle?: Bundle;
}

export async function nodeFilesOf(
  fleet: Fleet,
  streams: readonly StreamPlan[],
  only: string | undefined,
  warn: Warn,
): Promise<NodeFiles[]> {
  const find = bundleFinder(fleet);
  const results: NodeFiles[] = [];
  for (const stream of streams) {
    for (const plan of nodesByName(stream, only).filter(({ goal }) => goal.kind !== 'held')) {
      const delivery = atRest(plan, stream);
      const result = { node: plan.state.name, stream: stream.name, winner: plan.winner?.ref };
      const bundle = await find(delivery);
      if (bundle || !delivery.bundle) results.push({ ...result, bundle });
      else warn(`${result.node} keeps the bundle ${delivery.bundle}, which the cluster no longer has`);
    }
  }
  return results;
}
