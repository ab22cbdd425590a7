import * as z from 'zod';
import type { KubeObject } from '../object.ts';
import { commonStatus, exactlyOneOf, labelSelector, text } from './fields.ts';

export const configBindingSpec = z.object({
  name: z
    .string()
    .regex(/^[a-z0-9][-.a-z0-9]{0,252}$/)
    .optional()
    .describe("The folder beneath $SERVICE_BINDING_ROOT. The default is the binding's name."),
  mountPath: z.string().regex(/^[/]/).optional().describe('An absolute path to mount at instead.'),
  application: z
    .object({
      apiVersion: z.string().describe("The workload's API version."),
      kind: z.string().describe("The workload's kind: any that has a pod template."),
      name: text("The workload's name."),
      selector: labelSelector.optional().describe("The workloads' labels."),
      containers: z
        .array(z.custom<number | string>().meta({ 'x-kubernetes-int-or-string': true }))
        .optional()
        .describe('Containers by index or name. Names also match init containers. The default is all.'),
    })
    .meta({ description: 'The workloads, in this namespace.', ...exactlyOneOf('name', 'selector') }),
  binding: z
    .object({ stream: text('A stream.'), name: text('A Secret in this namespace.') })
    .meta({ description: 'What is mounted.', ...exactlyOneOf('stream', 'name') }),
  env: z
    .array(
      z.object({ name: z.string().describe('The variable.'), key: z.string().describe("The Secret's key.") }),
    )
    .optional()
    .describe('Environment variables taken from a Secret.'),
  restart: z
    .enum(['OnChange', 'Never'])
    .optional()
    .describe("Whether a pod restarts when its node's files change. For streams. The default is OnChange."),
});

const workloadKind = z.object({
  apiVersion: z.string().describe('The API version.'),
  kind: z.string().describe('The kind.'),
});

export const configBindingStatus = z.object({
  ...commonStatus,
  boundKind: workloadKind
    .optional()
    .describe(
      'The kind of workload that may hold the mount, which is where an edit or a deletion undoes it.',
    ),
  boundStream: text('The stream that the workloads may have mounted, which therefore gets no secret.'),
});

export type WorkloadKind = z.infer<typeof workloadKind>;
export type ConfigBindingSpec = z.infer<typeof configBindingSpec>;

export interface ConfigBinding extends KubeObject {
  spec: ConfigBindingSpec;
  status?: z.infer<typeof configBindingStatus>;
}
