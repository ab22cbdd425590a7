/** The values that charts usually have, for each of the two workloads and for their monitoring. */
import * as z from 'zod';

const texts = z.record(z.string(), z.string());
const quantities = z.record(z.string(), z.union([z.string(), z.number()]));

const toleration = z
  .strictObject({
    key: z.string(),
    operator: z.string(),
    value: z.string(),
    effect: z.enum(['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute']),
    tolerationSeconds: z.int(),
  })
  .partial();

/** A value that is missing has its default. */
export const podValues = z
  .strictObject({
    resources: z.strictObject({ requests: quantities, limits: quantities }).partial(),
    tolerations: z.array(toleration),
    nodeSelector: texts,
    priorityClassName: z.string(),
    podLabels: texts,
    podAnnotations: texts,
  })
  .partial();

export type PodValues = z.infer<typeof podValues>;

export const CONTROLLER_POD = {
  resources: { requests: { cpu: '100m', memory: '192Mi' } },
  tolerations: [],
  nodeSelector: {},
  priorityClassName: 'system-cluster-critical',
  podLabels: {},
  podAnnotations: {},
} satisfies Required<PodValues>;

export const AGENT_POD = {
  // No limit: the commands that the agent runs count against it, and one killed halfway is an outage.
  resources: { requests: { cpu: '10m', memory: '96Mi' } },
  tolerations: [{ operator: 'Exists' }],
  nodeSelector: {},
  priorityClassName: 'system-node-critical',
  podLabels: {},
  podAnnotations: {},
} satisfies Required<PodValues>;

export const podMonitorValues = z
  .strictObject({
    enabled: z.boolean(),
    labels: texts,
    interval: z.string().regex(/^(\d+(ms|[smh]))+$/, 'expected a duration, such as 30s'),
  })
  .partial();

export const POD_MONITOR = { enabled: false, labels: {}, interval: '30s' };
