/** Field schemas that several kinds share. `.meta()` carries the keywords that only Kubernetes knows. */
import * as z from 'zod';
import type { Json, JsonObject } from '../json.ts';

export const text = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(description);

export const texts = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).optional().describe(description);

export const flag = (description: string): z.ZodOptional<z.ZodBoolean> =>
  z.boolean().optional().describe(description);

export const count = (description: string): z.ZodOptional<z.ZodInt> =>
  z.int().optional().meta({ description, format: 'int64' });

export const duration = (description: string): z.ZodOptional<z.ZodString> =>
  z
    .string()
    .max(64)
    .regex(/^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$/)
    .optional()
    .describe(`${description} A duration such as 90s or 1h30m.`);

export const countOrPercent = (description: string): z.ZodOptional<z.ZodType<number | string>> =>
  z
    .custom<number | string>((value) => typeof value === 'string' || Number.isInteger(value))
    .optional()
    .meta({ description, 'x-kubernetes-int-or-string': true, pattern: '^(100|[1-9]?[0-9])%$' });

export const anyJson = (description: string): z.ZodType<Json> =>
  z.custom<Json>().meta({ description, 'x-kubernetes-preserve-unknown-fields': true });

export const anyObject = (description: string): z.ZodType<JsonObject> =>
  z.custom<JsonObject>().meta({ description, type: 'object', 'x-kubernetes-preserve-unknown-fields': true });

export const keyedBy = (key: string): Record<string, unknown> => ({
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': [key],
});

export const rule = (
  expression: string,
  message: string,
  messageExpression?: string,
): Record<string, unknown> => ({
  'x-kubernetes-validations': [
    { rule: expression, message, ...(messageExpression && { messageExpression }) },
  ],
});

/** Rules that each report one field of the object. */
export const fieldRules = (
  ...rules: [field: string, expression: string, message: string][]
): Record<string, unknown> => ({
  'x-kubernetes-validations': rules.map(([field, rule, message]) => ({
    rule,
    message,
    fieldPath: `.${field}`,
  })),
});

export const exactlyOneOf = (...fields: string[]): Record<string, unknown> =>
  rule(
    `[${fields.map((field) => `has(self.${field})`).join(', ')}].exists_one(set, set)`,
    `set exactly one of ${fields.join(', ')}`,
  );

export const labelSelector = z.object({
  matchLabels: z.record(z.string(), z.string()).optional().describe('Labels that must all be there.'),
  matchExpressions: z
    .array(
      z.object({
        key: z.string().describe('The label.'),
        operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']).describe('How the label is tested.'),
        values: texts('The values, for In and NotIn.'),
      }),
    )
    .optional()
    .describe('Requirements that must all hold.'),
});
export type LabelSelector = z.infer<typeof labelSelector>;

/** The status fields of every kind. */
export const commonStatus = {
  observedGeneration: count('The generation that this status describes.'),
  conditions: z
    .array(
      z.object({
        type: z.string().describe('What the condition is about.'),
        status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
        reason: text('The cause, in one word.'),
        message: text('The cause, and the way out.'),
        lastTransitionTime: text('When the status last changed.').meta({ format: 'date-time' }),
        observedGeneration: count('The generation that this condition describes.'),
      }),
    )
    .optional()
    .meta({ description: 'The state of the object.', ...keyedBy('type') }),
};
