/** kcc's own CustomResourceDefinitions, built from the schemas in kinds/. */
import * as z from 'zod';
import type { Crd, PrinterColumn, StructuralSchema } from './crd.ts';
import { configBindingSpec, configBindingStatus } from './kinds/config-binding.ts';
import { configStreamSpec, configStreamStatus } from './kinds/config-stream.ts';
import { cncStatus, kccSpec, kccStatus } from './kinds/katalyst.ts';
import { nodeConfigStateSpec, nodeConfigStateStatus } from './kinds/node-config-state.ts';
import { disruptionBudgetSpec, disruptionBudgetStatus } from './kinds/node-disruption-budget.ts';
import { nodeFileSetSpec, nodeFileSetStatus } from './kinds/node-file-set.ts';
import { policySpec, policyStatus } from './kinds/node-override-policy.ts';
import * as names from './names.ts';
import type { Resource } from './object.ts';

export interface KindDefinition {
  resource: Resource;
  shortName?: string;
  description: string;
  spec: z.ZodType;
  status: z.ZodType;
  columns: PrinterColumn[];
}

const column = (name: string, jsonPath: string, type: PrinterColumn['type'] = 'string'): PrinterColumn => ({
  name,
  type,
  jsonPath,
});
const wide = (narrow: PrinterColumn): PrinterColumn => ({ ...narrow, priority: 1 });
const condition = (type: string, field: string): string =>
  `.status.conditions[?(@.type=="${type}")].${field}`;
const AGE = column('Age', '.metadata.creationTimestamp', 'date');
const readiness = (type: string): PrinterColumn[] => [
  column(type, condition(type, 'status')),
  column('Reason', condition(type, 'reason')),
  AGE,
  wide(column('Message', condition(type, 'message'))),
];

/** Flux takes an object with no status for healthy. This default makes it wait for the controller's first word. */
export const awaited = (status: z.ZodType): z.ZodType => status.meta({ default: { observedGeneration: -1 } });

export const TARGET_COLUMNS: PrinterColumn[] = [
  column('Selector', '.spec.nodeLabelSelector'),
  column('Priority', '.spec.priority', 'integer'),
  wide(column('Named', '.spec.ephemeralSelector.nodeNames')),
  wide(column('For', '.spec.ephemeralSelector.lastDuration')),
  column('Nodes', '.status.targetNodes', 'integer'),
  column('Updated', '.status.updatedTargetNodes', 'integer'),
  column('Hash', '.status.currentHash'),
  column('Valid', condition('Valid', 'status')),
  ...readiness('Ready'),
];

export const KINDS: KindDefinition[] = [
  {
    resource: names.NODE_FILE_SETS,
    shortName: 'fileset',
    description: 'Files for the nodes that this target wins.',
    spec: nodeFileSetSpec,
    status: awaited(nodeFileSetStatus),
    columns: [column('Stream', '.spec.stream'), ...TARGET_COLUMNS],
  },
  {
    resource: names.CONFIG_STREAMS,
    description:
      "What reads a stream's files, and how carefully to change them. It is named after its stream.",
    // A server-side apply that takes the last field away leaves null, which only a default turns into an object.
    spec: configStreamSpec.optional().meta({ default: {} }),
    status: awaited(configStreamStatus),
    columns: [
      column('Nodes', '.status.nodes', 'integer'),
      column('Loaded', '.status.readyNodes', 'integer'),
      column('Moving', '.status.movingNodes', 'integer'),
      column('Waiting', '.status.waitingNodes', 'integer'),
      column('Held', '.status.heldNodes', 'integer'),
      column('Failed', '.status.failedNodes', 'integer'),
      ...readiness('Ready'),
    ],
  },
  {
    resource: names.POLICIES,
    shortName: 'nop',
    description: 'Changes a few fields of a config for some nodes.',
    spec: policySpec,
    status: awaited(policyStatus),
    columns: [
      column('Stream', '.spec.stream'),
      column('Priority', '.spec.priority', 'integer'),
      column('Nodes', '.status.matchedNodes', 'integer'),
      ...readiness('Ready'),
    ],
  },
  {
    resource: names.DISRUPTION_BUDGETS,
    shortName: 'ndb',
    description: 'Limits how many nodes change at once, and when, across streams.',
    spec: disruptionBudgetSpec.optional().meta({ default: {} }),
    status: awaited(disruptionBudgetStatus),
    columns: [
      wide(column('Selector', '.spec.nodeLabelSelector')),
      column('Nodes', '.status.nodes', 'integer'),
      column('Unavailable', '.status.unavailableNodes', 'integer'),
      column('Max', '.status.maxUnavailable', 'integer'),
      column('Next-Window', '.status.nextWindow'),
      ...readiness('Ready'),
    ],
  },
  {
    resource: names.CONFIG_BINDINGS,
    shortName: 'cb',
    description:
      "Mounts a stream or a Secret into workloads, and restarts a pod when its node's config changes.",
    spec: configBindingSpec,
    status: awaited(configBindingStatus),
    columns: readiness('Ready'),
  },
  {
    resource: names.NODE_CONFIG_STATES,
    shortName: 'ncs',
    description:
      'What one node should have, written by the controller, and what it has, written by its agent.',
    spec: nodeConfigStateSpec.optional(),
    status: nodeConfigStateStatus,
    columns: [wide(column('Agent', '.status.agent.version')), ...readiness('Ready')],
  },
  {
    resource: names.KCCS,
    shortName: 'kcc',
    description: 'Registers a custom resource as a type of target.',
    spec: kccSpec,
    status: kccStatus,
    columns: [
      wide(column('Group', '.spec.targetType.group')),
      column('Resource', '.spec.targetType.resource'),
      column('Invalid', '.status.invalidTargetConfigList'),
      ...readiness('Valid'),
    ],
  },
  {
    resource: names.CNCS,
    shortName: 'cnc',
    description: "One node's winner in each typed stream, for Katalyst's agents.",
    spec: z.object({}).optional(),
    status: cncStatus,
    columns: [
      column('First-Target', '.status.katalystCustomConfigList[0].configName'),
      column('Hash', '.status.katalystCustomConfigList[0].hash'),
      AGE,
    ],
  },
];

/** Kubernetes prunes unknown fields by itself, and refuses the JSON Schema keywords that would say so. */
function structuralSchemaOf(type: z.ZodType): StructuralSchema {
  return z.toJSONSchema(type, {
    target: 'openapi-3.0',
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  }) as StructuralSchema;
}

export function crdOf({ resource, shortName, description, spec, status, columns }: KindDefinition): Crd {
  const { group, version, kind, plural } = resource;
  const root = z.object({
    spec: spec.describe('What is asked for.'),
    status: status.optional().describe('What was last observed.'),
  });
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: resource.namespaced ? 'Namespaced' : 'Cluster',
      names: {
        kind,
        plural,
        singular: kind.toLowerCase(),
        ...(shortName ? { shortNames: [shortName] } : {}),
        categories: ['nodeconfig'],
      },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: columns,
          schema: { openAPIV3Schema: structuralSchemaOf(root.describe(description)) },
        },
      ],
    },
  };
}

export function builtInCrds(): Crd[] {
  return KINDS.map(crdOf);
}
