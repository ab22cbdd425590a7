import * as z from 'zod';
import type { KubeObject } from '../object.ts';
import { commonStatus, count, countOrPercent, duration, flag, text, texts } from './fields.ts';

const window = z.object({
  schedule: z
    .string()
    .max(256)
    .describe('When it opens, as a cron line of five fields, such as "0 2 * * 1-5".'),
  duration: duration('How long it stays open.').unwrap().describe('How long it stays open, such as 3h.'),
  timeZone: text('The time zone of the schedule, such as Europe/Berlin. The default is UTC.'),
});

export const disruptionBudgetSpec = z.object({
  nodeLabelSelector: text('Its nodes. The default is all.'),
  streams: texts('Its streams, or "*" for every stream. The default is those that have a budget.').meta({
    minItems: 1,
  }),
  maxUnavailable: countOrPercent(
    'How many of its nodes may be changing, not Ready or cordoned at once: a count, or a percentage. At least 1. ' +
      'The default is no limit.',
  ).meta({ minimum: 1 }),
  windows: z.array(window).max(32).optional().describe('When a change may begin. The default is always.'),
  paused: flag('While true, no change begins.'),
  reason: text('Why it is paused. The nodes that wait show this.').meta({ maxLength: 1024 }),
});

export const disruptionBudgetStatus = z.object({
  ...commonStatus,
  nodes: count('The nodes that it selects.'),
  unavailableNodes: count('Those that are changing, not Ready or cordoned.'),
  changingNodes: count('Those that are changing in one of its streams.'),
  maxUnavailable: count('Its limit, as a count.'),
  openUntil: text('When the window that is open now closes.').meta({ format: 'date-time' }),
  nextWindow: text('When its next window opens.').meta({ format: 'date-time' }),
});

export type Window = z.infer<typeof window>;
export type DisruptionBudgetSpec = z.infer<typeof disruptionBudgetSpec>;
export type DisruptionBudgetStatus = z.infer<typeof disruptionBudgetStatus>;

export interface NodeDisruptionBudget extends KubeObject {
  spec?: DisruptionBudgetSpec;
  status?: DisruptionBudgetStatus;
}
