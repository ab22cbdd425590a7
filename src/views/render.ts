/** Each node's files. This is the shape of `kcc render -o json`. */
import { isUtf8 } from 'node:buffer';
import type { Bundle, BundleFile } from '../api/bundle.ts';
import { compareUtf8 } from '../api/go-json.ts';
import type { ObjectRef } from '../api/object.ts';
import { secretRefOf } from '../api/secret.ts';
import { bundleFinder, type Fleet, type Warn } from '../fleet/model/fleet.ts';
import { atRest } from '../plan/delivery.ts';
import type { NodePlan, StreamPlan } from '../plan/types.ts';
import { describePath } from '../schema/problem.ts';

/** Undefined for a binary file. */
export function textOf({ content }: Pick<BundleFile, 'content'>): string | undefined {
  return isUtf8(content) && !content.includes(0) ? content.toString() : undefined;
}

export function modeOf({ mode }: BundleFile): string {
  return mode.toString(8).padStart(4, '0');
}

/** Whether the node's file keeps the mode that it has. */
export function keepsMode({ merge, defaultMode }: BundleFile): boolean {
  return merge !== undefined && defaultMode === true;
}

/** A file as a NodeFileSet would have it. */
export function fileData(file: BundleFile): object {
  const { name, path, owner, content, merge, absent, secret } = file;
  if (absent) return { name, path, absent };
  const text = textOf(file);
  const plain = text === undefined ? { binary: content.toString('base64') } : { content: text };
  const body = secret ? { secret: secretRefOf(secret.from) } : plain;
  const merging = merge && {
    merge: true,
    format: merge.format === 'block' ? undefined : merge.format,
    append: merge.append?.map(describePath),
    remove: merge.remove?.map(describePath),
  };
  return { name, path, mode: keepsMode(file) ? undefined : modeOf(file), owner, ...merging, ...body };
}

export function nodesByName({ nodes }: StreamPlan, only?: string): NodePlan[] {
  const plans = [...nodes.values()].filter(({ state }) => (only ?? state.name) === state.name);
  return plans.sort((a, b) => compareUtf8(a.state.name, b.state.name));
}

export interface WinnerRow {
  node: string;
  source?: ObjectRef;
  held: boolean;
  hash?: string;
  policies: readonly string[];
}

export function winnerRows(stream: StreamPlan, only?: string): WinnerRow[] {
  return nodesByName(stream, only).map((plan) => {
    const { hash, source = plan.winner?.ref, rendered } = atRest(plan, stream);
    return {
      node: plan.state.name,
      source,
      held: plan.goal.kind === 'held',
      hash,
      policies: rendered?.policies ?? [],
    };
  });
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
