/** What goes into rendering, and what comes out. */
import type { Bundle } from '../api/bundle.ts';
import type { StructuralSchema } from '../api/crd.ts';
import type { Json, JsonObject } from '../api/json.ts';
import type { ConfigStreamSpec } from '../api/kinds/config-stream.ts';
import type { PolicySpec } from '../api/kinds/node-override-policy.ts';
import type { ObjectRef } from '../api/object.ts';
import type { SecretVersion } from '../api/secret.ts';

export interface AppliedPolicy {
  name: string;
  /** What other policies' `conflictsWith` can select it by. */
  labels?: Record<string, string>;
  spec: PolicySpec;
}

export interface Selection {
  /** The edition of the stream's policies that they came from. Without one, they are the newest. */
  edition?: number;
  /** What policies can select the target by, besides its kind and name. */
  apiVersion: string;
  labels?: Record<string, string>;
}

/** The part of a ConfigStream that shapes a bundle. */
export type StreamSettings = Omit<
  ConfigStreamSpec,
  'rollout' | 'dependsOn' | 'consumerNamespaces' | 'dataOutputs'
>;

/** All that a release holds besides its revision. It is plain JSON. */
export interface ReleaseContext {
  /** Absent when the stream has no ConfigStream. */
  settings?: StreamSettings;
  /** Those that select the target, in the order in which they apply. None for an ephemeral target. */
  policies: AppliedPolicy[];
  /** How they were selected. A record stores this in their place. */
  selection?: Selection;
  /** The data outputs' values, by name. */
  inputs: JsonObject;
  /** By `namespace/name/key`. Absent when the revision has no secret file. */
  secrets?: Record<string, SecretVersion>;
  /** An ephemeral target skips inputs, policies and required parameters. */
  ephemeral?: boolean;
}

export interface Release extends ReleaseContext {
  stream: string;
  target: ObjectRef;
  /** False for a NodeFileSet. */
  typed: boolean;
  config: JsonObject;
  /** The schema of a typed target's `spec.config`, when its CRD is known. */
  schema?: StructuralSchema;
}

/** One field that a step changed. An absent value is `null`. */
export interface Change {
  /** A JSON Pointer, starting at `spec.config`. */
  path: string;
  /** The author, such as `NodeOverridePolicy/eu-mirror`. */
  by: string;
  /** How, such as `parameter maxDownloads`, `input dns` or `template`. */
  via?: string;
  from: Json;
  to: Json;
}

/** Why a node is held. */
export interface Fault {
  /** The object to fix: the target, a policy or the ConfigStream. */
  by: ObjectRef;
  /** One word for a condition, such as `PolicyFailed`. */
  reason: string;
  /** The field and the cause. It doesn't name the node, so that nodes can be grouped by it. */
  message: string;
}

export type Rendered = {
  /** The names of the policies that match the node. */
  policies: readonly string[];
} & (
  | {
      ok: true;
      /** Reading its `files` may render them again. */
      bundle: Bundle;
      /** The size of those files together. */
      bytes: number;
      /** The features that an agent needs for the bundle. */
      needs: readonly string[];
      /** The config after inputs and policies, before templates. */
      overridden: JsonObject;
      changes: readonly Change[];
    }
  | { ok: false; fault: Fault }
);
