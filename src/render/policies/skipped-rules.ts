import type { StructuralSchema } from '../../api/crd.ts';
import { compiledRules, describeRule, runnable } from '../../schema/rules/crd-rules.ts';
import { valuesSchema } from '../../schema/fields.ts';

/** A warning for each of a CRD's rules that an overridden config won't be checked against. */
export function skippedRules(schema: StructuralSchema, at = 'spec.config'): string[] {
  const own = compiledRules(schema).flatMap((rule) => {
    const test = runnable(rule);
    return test.ok ? [] : [`${at}: overrides skip the rule ${describeRule(rule.source.rule)}: ${test.error}`];
  });
  const elements = schema.items ?? valuesSchema(schema);
  return [
    ...own,
    ...(elements ? skippedRules(elements, `${at}[*]`) : []),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, inner]) =>
      skippedRules(inner, `${at}.${name}`),
    ),
  ];
}
