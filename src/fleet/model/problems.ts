/** Reports what is wrong with a fleet, by file and line where those are known. */
import { parseFieldPath } from '../../api/field-path.ts';
import { byIdentity } from '../../api/maps.ts';
import { describeRef, refOf, type ObjectRef } from '../../api/object.ts';
import { InputError } from '../../api/result.ts';
import type { Loaded } from '../../manifests/admit/admit.ts';
import { describeFileProblem, type Manifest, type Problem } from '../../manifests/manifest.ts';
import type { Path } from '../../schema/problem.ts';
import type { Fleet } from './fleet.ts';

const MAX_PRINTED_PROBLEMS = 50;

/** Throws if there are any problems, since an answer that left out a refused object would be wrong. */
export function refuse(problems: readonly string[]): void {
  const more = problems.length - MAX_PRINTED_PROBLEMS;
  const lines = problems.slice(0, MAX_PRINTED_PROBLEMS);
  const last = more > 0 ? `and ${more} more: kcc validate lists them all` : lines.pop();
  if (last !== undefined) throw new InputError(lines, last.replaceAll('\n', '\\n'));
}

const manifestsByRef = byIdentity(
  ({ manifests }: Loaded) => new Map(manifests.map((one) => [describeRef(refOf(one.object)), one])),
);

export function manifestOf({ files }: Fleet, object: ObjectRef): Manifest | undefined {
  return files && manifestsByRef(files).get(describeRef(object));
}

/** The planner's messages start with their field, if they have one: from the root, the spec or the config. */
function fieldIn(message: string): Path {
  const parsed = parseFieldPath(/^\w+[.[]\S*?(?=:? )/.exec(message)?.[0] ?? '');
  if (!parsed.ok) return [];
  const [first] = parsed.value;
  return [...(first === 'spec' ? [] : first === 'files' ? ['spec', 'config'] : ['spec']), ...parsed.value];
}

/** Finds the file and line for what the planner says of an object. */
export function locate(fleet: Fleet, object: ObjectRef, message: string): Problem | undefined {
  const manifest = manifestOf(fleet, object);
  if (!manifest) return undefined;
  const field = fieldIn(message);
  return {
    file: manifest.file,
    line: field.length > 0 ? manifest.lineOf(field) : manifest.line,
    object,
    message,
  };
}

/** `file:line: Kind/name: message`, or as much of that as is known. */
export function describeAt(fleet: Fleet, object: ObjectRef, message: string): string {
  const problem = locate(fleet, object, message);
  return problem ? describeFileProblem(problem) : `${describeRef(object)}: ${message}`;
}
