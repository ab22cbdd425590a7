/** Kubernetes' named formats: `format.dns1123Label().validate(text)` is empty for a valid text. */
import { getKey } from '../../api/json.ts';
import {
  isDns1035Label,
  isDnsLabel,
  isDnsSubdomain,
  isLabelValue,
  isQualifiedName,
  standInFor,
} from '../../api/name-forms.ts';
import { fitsFormat } from '../../api/values/formats.ts';
import { forEachType, type Library } from '../overload.ts';
import { Boxed, NONE, Optional } from '../values.ts';

type Test = (text: string) => boolean;

const prefixOf =
  (test: Test): Test =>
  (text) =>
    test(standInFor(text));

const TESTS: Record<string, Test> = {
  dns1123Label: isDnsLabel,
  dns1123Subdomain: isDnsSubdomain,
  dns1035Label: isDns1035Label,
  dns1123LabelPrefix: prefixOf(isDnsLabel),
  dns1123SubdomainPrefix: prefixOf(isDnsSubdomain),
  dns1035LabelPrefix: prefixOf(isDns1035Label),
  qualifiedName: isQualifiedName,
  labelValue: isLabelValue,
  ...Object.fromEntries(
    ['uri', 'uuid', 'byte', 'date', 'datetime'].map((name) => [
      name,
      (text: string) => fitsFormat(text, name),
    ]),
  ),
};

export const NAMED_FORMATS: Library = {
  ...forEachType(Object.keys(TESTS), (name) => ({
    [`format.${name}(): format`]: () => new Boxed('format', name),
  })),
  'format.named(string): optional<format>': (name: string) =>
    getKey(TESTS, name) ? new Optional(new Boxed('format', name)) : NONE,
  '.validate(format, string): optional<list<string>>': ({ id }: Boxed<string>, text: string) =>
    getKey(TESTS, id)?.(text) ? NONE : new Optional([`it is not a valid ${id}`]),
};
