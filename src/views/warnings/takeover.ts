/** What Katalyst's controller keeps up in a cluster, and kcc won't. */
import { configHash } from '../../api/go-json.ts';
import type { CustomNodeConfig } from '../../api/kinds/katalyst.ts';
import { groupBy } from '../../api/maps.ts';
import { CNCS } from '../../api/names.ts';
import { refOf, type KubeObject } from '../../api/object.ts';
import type { Snapshot } from '../../desired/snapshot.ts';
import { ofKind } from '../../fleet/model/fleet.ts';
import { isKatalystKind, specWithStatus, statusKeys } from '../../resolve/katalyst-status.ts';
import { targetTypeOf, typeName } from '../../resolve/kccs.ts';
import { describeNodes, type Finding } from '../findings.ts';

/** Katalyst lists each node's own object of this type, which has no selector. */
const PER_NODE_TYPE = 'nodeprofiledescriptors.node.katalyst.kubewharf.io';

function entriesLeftAlone(objects: readonly KubeObject[], { kccs }: Snapshot): Finding[] {
  const registered = new Set(kccs.map((kcc) => typeName(targetTypeOf(kcc))));
  const entries = ofKind<CustomNodeConfig>(objects, CNCS).flatMap((cnc) =>
    (cnc.status?.katalystCustomConfigList ?? []).map(({ configType }) => ({
      cnc,
      type: typeName(configType),
    })),
  );
  return [...groupBy(entries, ({ type }) => type)].flatMap(([type, group]) => {
    if (!group[0] || (registered.has(type) && type !== PER_NODE_TYPE)) return [];
    const nodes = describeNodes(group.map(({ cnc }) => cnc.metadata.name));
    const cause =
      type === PER_NODE_TYPE ? 'kcc serves no per-node type' : 'no KatalystCustomConfig registers that type';
    const message = `kcc won't keep up the entries for ${type} of ${nodes}, since ${cause}: Katalyst's agents will miss its changes`;
    return { object: refOf(group[0].cnc), message };
  });
}

/** A hash that covers the status shows that Katalyst wrote it. */
function statusesLeftOut({ targets }: Snapshot): Finding[] {
  return [...targets.values()].flat().flatMap((target) => {
    const fields = statusKeys(target).map(([key]) => key.replace('/', '.'));
    if (isKatalystKind(target) || fields.length === 0) return [];
    if (target.status?.currentHash !== configHash(specWithStatus(target).config)) return [];
    const message = `Katalyst's hash covers ${fields.join(', ')}, and kcc's covers only spec.config: move what agents need there`;
    return { object: refOf(target), message };
  });
}

export function takeoverWarnings(objects: readonly KubeObject[], snapshot: Snapshot): Finding[] {
  return [...entriesLeftAlone(objects, snapshot), ...statusesLeftOut(snapshot)];
}
