import * as z from 'zod';
import { MAX_BUNDLE_FILES } from '../limits.ts';
import type { KubeObject } from '../object.ts';
import {
  anyJson,
  commonStatus,
  count,
  countOrPercent,
  duration,
  exactlyOneOf,
  fieldRules,
  flag,
  keyedBy,
  rule,
  text,
  texts,
} from './fields.ts';
import { handling, when } from './handling.ts';
import { FILE_NAME_PATTERN, fileSettings, MAX_FILE_NAME_LENGTH, MERGE_RULES } from './node-file-set.ts';

/** Finds a `$` outside PromQL's strings and comments, where a node's name would be read as an expression. */
const BARE_VARIABLE = /^([^"'`#$]|"([^"\\]|\\.)*"|'([^'\\]|\\.)*'|`[^`]*`|#[^\n]*\n)*[$]/;

const verification = z
  .object({
    pod: z
      .object({
        runtimeClassName: text('The RuntimeClass to run it with.').meta({
          maxLength: 253,
          pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$',
        }),
      })
      .optional()
      .describe("Passes when a pod of kcc's own image starts on the node, and exits with 0."),
    nodeCondition: z
      .object({
        type: z.string().min(1).max(316).describe('The type of the condition.'),
        status: z.enum(['True', 'False', 'Unknown']).describe('The status that it must have, in quotes.'),
      })
      .optional()
      .describe('Passes while the Node has this condition.'),
    prometheus: z
      .object({
        query: z
          .string()
          .min(1)
          .max(4096)
          .meta({
            description: "PromQL. Inside quotes, $(KCC_NODE) stands for the node's name.",
            ...rule(
              `!self.matches(${JSON.stringify(BARE_VARIABLE.source)})`,
              'a $ must be inside quotes, as in {node="$(KCC_NODE)"}',
            ),
          }),
      })
      .optional()
      .describe('Passes when the query returns no series, once minReady has passed.'),
    timeout: duration('How long the test has to pass. The default is 2m.'),
  })
  .meta(exactlyOneOf('pod', 'nodeCondition', 'prometheus'));

const rolloutSettings = z.object({
  maxUnavailable: countOrPercent(
    "How many nodes may change at once: a count, or a percentage both of the stream's nodes and of each " +
      "target's. At least 1. The default is 10%.",
  ).meta({ minimum: 1 }),
  failureThreshold: countOrPercent('How many failed nodes halt a release. The default is 1.').meta({
    minimum: 1,
  }),
  autoRollback: flag('Whether the nodes that took a halted release go back. The default is true.'),
  progressDeadline: duration('How long a node may take before the release stalls. The default is 10m.'),
  minReady: duration(
    'How long a node must stay Ready after loading, before it frees its slot. The default is 0s, but after ' +
      'a systemd action or a reboot the second node waits until the first has been Ready for 90s, or has passed a pod test.',
  ),
  watchFor: duration(
    "For how long after loading a node's trouble is put down to the change. The default is 2m.",
  ),
  notReadyTimeout: duration('How long a Node may be not Ready in that time. The default is 30s.'),
  verify: z
    .array(verification)
    .max(8)
    .optional()
    .describe('Tests that the controller makes on each changed node.'),
  waves: z
    .object({
      byLabel: z.string().min(1).max(317).describe('The label. The nodes with one value of it are a wave.'),
      order: texts(
        'The values that go first. The rest follow alphabetically, and nodes without the label go last.',
      ),
      soak: duration('How long to wait after a wave, before the next starts. The default is 0s.'),
    })
    .optional()
    .describe('Changes the nodes group by group, such as one zone after another.'),
  paused: flag('While true, no further node moves.'),
  nodeLabelSelector: text('Only matching nodes may move: for a tool that drains a node, then labels it.'),
});

const drainSettings = z.object({
  when: when('The node is drained only if one of them changes there.'),
  timeout: duration('When to give up, and let other nodes go first. The default is 15m.'),
  force: flag('Also evicts pods that have no owner, and pods that ask not to be disrupted.'),
});

const valueCondition = z.object({
  op: z.enum(['eq', 'notEq', 'notEmpty']).describe('The test.'),
  fieldPath: text("The field to test. The default is the output's value."),
  value: anyJson('What to compare with.').optional(),
  valueFrom: z
    .object({ fieldPath: z.string().describe('A field of the same object.') })
    .optional()
    .describe('Where to find what to compare with.'),
});

const dataOutput = z.object({
  name: z.string().describe('The name by which inputs refer to it.'),
  from: z
    .object({
      apiVersion: z.string().describe("The object's API version."),
      kind: z.string().describe("The object's kind. A Secret is refused."),
      namespace: text("The object's namespace, if it has one."),
      name: z.string().describe("The object's name."),
    })
    .describe('The object that holds the value.'),
  fieldPath: z.string().describe('Where the value is in that object.'),
  dataPath: text('Where the value is inside that field, if the field is text in JSON, YAML, TOML or INI.'),
  conditions: z
    .array(valueCondition)
    .optional()
    .describe('All must hold. With none, the value must not be empty.'),
});

const dataInput = z.object({
  valueFrom: z
    .object({ dataOutputName: z.string().describe('The name of a data output.') })
    .describe('Where the value comes from.'),
  toFieldPaths: z.array(z.string()).min(1).describe('Where it goes, starting at spec.config.'),
  strategyMergeKeys: texts(
    'When arrays meet, an element with an equal key is replaced rather than appended.',
  ),
  conditions: z
    .array(valueCondition)
    .optional()
    .describe('Tests of the config. The input is skipped if one fails.'),
});

const parameter = z.object({
  name: z.string().describe('The name by which policies set it.'),
  fieldPaths: z.array(z.string()).min(1).describe('The fields that it sets, starting at spec.config.'),
  required: flag('Holds a node for which no policy sets it.'),
  description: text('What it is for.'),
});

const validation = z.object({
  rule: z.string().describe('A CEL expression over self, the final config, and node. It must be true.'),
  message: text('What to say when it is false.'),
});

const fileSchema = z
  .object({
    configMapRef: z
      .object({
        namespace: z.string().min(1).describe("The ConfigMap's namespace."),
        name: z.string().min(1).describe("The ConfigMap's name."),
        key: z.string().min(1).describe('The key whose value is the schema, in JSON or YAML.'),
      })
      .optional()
      .describe('Where the schema is, if it is not written here.'),
  })
  .meta({
    description: 'An OpenAPI schema, or a configMapRef.',
    'x-kubernetes-preserve-unknown-fields': true,
  });

export const configStreamSpec = handling.extend({
  file: fileSettings
    .extend({
      name: text('The name of the file. The default is config.json.').meta({
        pattern: FILE_NAME_PATTERN,
        maxLength: MAX_FILE_NAME_LENGTH,
      }),
    })
    .optional()
    .meta({ description: "How a typed stream's config is written.", ...fieldRules(...MERGE_RULES) }),
  drain: drainSettings.optional().describe('Empties a node of its pods before its files change.'),
  dependsOn: texts(
    'Streams whose current release a node must have loaded before it takes a change of this one.',
  ).meta({ maxItems: 32 }),
  rollout: rolloutSettings.optional().describe('How carefully a change spreads.'),
  parameters: z
    .array(parameter)
    .optional()
    .meta({ description: 'Named fields that policies may set.', ...keyedBy('name') }),
  dataOutputs: z
    .array(dataOutput)
    .optional()
    .meta({ description: 'Values taken from other objects.', ...keyedBy('name') }),
  dataInputs: z.array(dataInput).optional().describe('Where those values go in the config.'),
  validations: z.array(validation).optional().describe("Rules that each node's final config must pass."),
  schemas: z.record(z.string(), fileSchema).optional().meta({
    description:
      "By a file's name, the schema that its fields must fit on each node. It also types the rules.",
    maxProperties: MAX_BUNDLE_FILES,
  }),
  consumerNamespaces: texts('The namespaces whose ConfigBindings may mount this stream, or "*".'),
});

const unsatisfied = z.object({
  reason: z.string().describe('Why the value is missing.'),
  from: anyJson('The object and field that it should come from.'),
  to: anyJson('The fields that wait for it.'),
});

export const configStreamStatus = z.object({
  ...commonStatus,
  targets: count("The stream's targets."),
  nodes: count('The nodes that have a winner, or files still to remove.'),
  readyNodes: count('The nodes that have loaded what they should.'),
  movingNodes: count('The nodes that are changing.'),
  waitingNodes: count('The nodes that wait at a gate, or are down.'),
  heldNodes: count("The nodes that keep what they have, because what they should get can't be worked out."),
  failedNodes: count('The nodes that failed on what they were given.'),
  dependency: z
    .object({ unsatisfied: z.array(unsatisfied).optional().describe('The outputs that hold the stream.') })
    .optional()
    .describe('The state of the data outputs.'),
});

export type Verification = z.infer<typeof verification>;
export type ValueCondition = z.infer<typeof valueCondition>;
export type DataOutput = z.infer<typeof dataOutput>;
export type DataInput = z.infer<typeof dataInput>;
export type Parameter = z.infer<typeof parameter>;
export type Unsatisfied = z.infer<typeof unsatisfied>;
export type ConfigStreamSpec = z.infer<typeof configStreamSpec>;
export type ConfigStreamStatus = z.infer<typeof configStreamStatus>;

export interface ConfigStream extends KubeObject {
  spec?: ConfigStreamSpec;
  status?: ConfigStreamStatus;
}
