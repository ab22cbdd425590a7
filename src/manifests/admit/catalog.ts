/** What is known of each kind: its CRD, and whether its objects have a namespace. */
import type { Crd } from '../../api/crd.ts';
import { KINDS } from '../../api/crds.ts';
import { groupOf, type KubeObject } from '../../api/object.ts';
import { builtInCrd } from '../../schema/config-schema.ts';

/** Of Kubernetes' own kinds. */
const CLUSTER_SCOPED =
  /^(Node|Namespace|PersistentVolume|CustomResourceDefinition|APIService|Cluster\w+|CSI(Driver|Node)|\w+Class|\w+WebhookConfiguration|\w+AdmissionPolicy(Binding)?|CertificateSigningRequest|FlowSchema|PriorityLevelConfiguration|IPAddress|ServiceCIDR|ResourceSlice|VolumeAttachment)$/;

export class Catalog {
  private readonly crds = new Map<string, Crd>();

  /** A later CRD replaces an earlier one, and any replaces a built-in one. */
  add(crd: Crd): void {
    this.crds.set(`${crd.spec.group}/${crd.spec.names.kind}`, crd);
  }

  crdFor({ apiVersion, kind }: KubeObject): Crd | undefined {
    const group = groupOf(apiVersion);
    const builtIn = KINDS.find(({ resource }) => resource.kind === kind && resource.group === group);
    return this.crds.get(`${group}/${kind}`) ?? (builtIn && builtInCrd(builtIn));
  }

  /** Nothing, for a custom resource whose CRD is unknown. */
  isNamespaced(object: KubeObject): boolean | undefined {
    const crd = this.crdFor(object);
    if (crd) return crd.spec.scope === 'Namespaced';
    const ownKind = /^[^.]*$|\.k8s\.io$/.test(groupOf(object.apiVersion));
    return ownKind ? !CLUSTER_SCOPED.test(object.kind) : undefined;
  }
}
