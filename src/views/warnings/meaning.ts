/** Finds what is valid, and yet won't do on the node what its author typed. `validate`, `render` and `diff` warn of it. */
import { durationOr, formatDuration } from '../../api/duration.ts';
import { parseFieldPath } from '../../api/field-path.ts';
import { getKey, isJsonObject } from '../../api/json.ts';
import type { FileSpec } from '../../api/kinds/node-file-set.ts';
import type { NodeOverridePolicy } from '../../api/kinds/node-override-policy.ts';
import { refOf, type ObjectRef } from '../../api/object.ts';
import { didYouMean } from '../../api/suggest.ts';
import type { TargetPlan } from '../../desired/types.ts';
import type { Fleet } from '../../fleet/model/fleet.ts';
import { manifestOf } from '../../fleet/model/problems.ts';
import type { NodePlan, StreamPlan } from '../../plan/types.ts';
import { typedFileName } from '../../render/bundle/file-settings.ts';
import { parsePointer } from '../../render/config/pointer.ts';
import { streamRef } from '../../render/fault.ts';
import { formatOf } from '../../render/formats/formats.ts';
import { filesIn, hasFloatAt, textToParse } from '../../render/parse/read.ts';
import { budgetFrom } from '../../rollout/budget.ts';
import { describePath, describeProblem, type Path } from '../../schema/problem.ts';
import type { Finding } from '../findings.ts';
import { fileWarnings } from './file.ts';
import { secretWarnings } from './secrets.ts';
import { spellingWarning, type Destination } from './spellings.ts';
import { whenWarnings } from './when.ts';

const MAX_PER_OBJECT = 20;

/** A target's files by name. A typed target has one, whose `data` is the config. */
function filesOf({ object }: TargetPlan, { input }: StreamPlan): Map<string, FileSpec> {
  const config = isJsonObject(object.spec?.config) ? object.spec.config : {};
  const spec = input.configStream?.spec;
  const typedFile = { ...spec?.file, data: config };
  return new Map<string, FileSpec>(input.typed ? [[typedFileName(spec), typedFile]] : filesIn(config));
}

/** The file whose data a field of the config is. */
function destinationOf(
  [files, key, field, ...within]: Path,
  target: TargetPlan,
  stream: StreamPlan,
): Destination | undefined {
  const { typed } = stream.input;
  if (!typed && (files !== 'files' || field !== 'data')) return undefined;
  const [name = '', file] = [...filesOf(target, stream)].find(([name]) => typed || name === key) ?? [];
  const text = file && textToParse(name, file);
  if (text) return { format: text.format, replacesFloat: () => hasFloatAt(text, within) };
  const format = file && (file.format ?? formatOf(name));
  return (
    format && { format, isManifest: isJsonObject(file.data) && getKey(file.data, 'apiVersion') !== undefined }
  );
}

function targetWarnings(fleet: Fleet, target: TargetPlan, stream: StreamPlan, first?: NodePlan): string[] {
  const placeOf = (name: string, [field = '', ...rest]: Path): Path => {
    if (!stream.input.typed) return ['files', name, field, ...rest];
    return field === 'data' ? ['spec', 'config', ...rest] : ['file', field];
  };
  const ofFiles = [...filesOf(target, stream)].flatMap(([name, file]) => {
    const bundle = file.template && first?.rendered?.ok ? first.rendered.bundle : undefined;
    const rendered = bundle?.files.find((one) => one.name === name)?.content.toString();
    return [...fileWarnings(name, file, rendered)].map(([path, message]) => ({
      path: placeOf(name, path),
      message,
    }));
  });
  const ofValues = (manifestOf(fleet, target.ref)?.spellings ?? []).flatMap((spelling) => {
    const [, field, ...path] = spelling.path;
    const destination = field === 'config' ? destinationOf(path, target, stream) : undefined;
    const message = destination && spellingWarning(spelling, destination);
    return message ? { path: stream.input.typed ? spelling.path : path, message } : [];
  });
  return [...[...ofValues, ...ofFiles].map(describeProblem), ...secretWarnings(target, stream)];
}

/** The fields of the config that the value at this path of a policy's manifest goes to. */
function fieldsSetBy({ spec = {} }: NodeOverridePolicy, path: Path, { input }: StreamPlan): Path[] {
  const [list, index] = path[1] === 'overriders' ? path.slice(2) : path.slice(1);
  const within = path.slice(path.indexOf('value') + 1);
  const pointer = list === 'plaintext' ? spec.overriders?.plaintext?.[Number(index)]?.path : undefined;
  const name = list === 'parameterValues' ? spec.parameterValues?.[Number(index)]?.name : undefined;
  const parameter = input.configStream?.spec?.parameters?.find((one) => one.name === name);
  const fields =
    pointer === undefined ? (parameter?.fieldPaths ?? []).map(parseFieldPath) : [parsePointer(pointer)];
  return fields.flatMap((field) => (field.ok ? [[...field.value, ...within]] : []));
}

function policyWarnings(fleet: Fleet, policy: NodeOverridePolicy, stream: StreamPlan): string[] {
  const spellings = manifestOf(fleet, refOf(policy))?.spellings ?? [];
  if (spellings.length === 0) return [];
  const targets = stream.targets.filter(({ serving }) =>
    serving?.current.context?.policies.some(({ name }) => name === policy.metadata.name),
  );
  return spellings.flatMap((spelling) =>
    fieldsSetBy(policy, spelling.path, stream).flatMap((field) =>
      targets.flatMap((target) => {
        const destination = destinationOf(field, target, stream);
        const message = destination && spellingWarning(spelling, destination);
        return message ? `${describePath(spelling.path)}: ${message}` : [];
      }),
    ),
  );
}

function streamWarnings(stream: StreamPlan): string[] {
  const { spec = {} } = stream.input.configStream ?? {};
  const names = stream.targets.flatMap((target) => [...filesOf(target, stream).keys()]);
  const unused = Object.keys(spec.schemas ?? {}).filter((name) => names.length > 0 && !names.includes(name));
  const [stableFor, deadline] = [durationOr(spec.health?.stableFor, 0), budgetFrom(spec).progressDeadlineMs];
  const stall = `it is no shorter than rollout.progressDeadline, ${formatDuration(deadline)}, so every release would stall`;
  return [
    ...whenWarnings(stream),
    ...unused.map(
      (name) => `${describePath(['schemas', name])}: no target has such a file${didYouMean(name, names)}`,
    ),
    ...(stableFor > 0 && stableFor >= deadline
      ? [`health.stableFor: ${stall}: shorten it, or raise the deadline`]
      : []),
    ...(spec.rollout?.minReady === undefined && spec.rollout?.verify?.some(({ prometheus }) => prometheus)
      ? [
          'rollout.verify: its query is judged before Prometheus has scraped the changed node: set rollout.minReady',
        ]
      : []),
  ];
}

/** Where the fleet has files, only their objects are looked at: those of the cluster are not the user's to mend now. */
export function meaningWarnings(fleet: Fleet, streams: readonly StreamPlan[]): Finding[] {
  const about = (object: ObjectRef, find: () => string[]): Finding[] => {
    const messages = fleet.files && !manifestOf(fleet, object) ? [] : [...new Set(find())];
    const more = messages.length - MAX_PER_OBJECT;
    const shown =
      more > 0 ? [...messages.slice(0, MAX_PER_OBJECT), `it has ${more} more such warnings`] : messages;
    return shown.map((message) => ({ object, message }));
  };
  return streams.flatMap((stream) => {
    const oneNodeOf = new Map<TargetPlan | undefined, NodePlan>(
      [...stream.nodes.values()].map((node) => [node.winner, node]),
    );
    return [
      ...about(streamRef(stream.name), () => streamWarnings(stream)),
      ...stream.targets.flatMap((target) =>
        about(target.ref, () => targetWarnings(fleet, target, stream, oneNodeOf.get(target))),
      ),
      ...stream.input.snapshot.policies.flatMap((policy) =>
        about(refOf(policy), () => policyWarnings(fleet, policy, stream)),
      ),
    ];
  });
}
