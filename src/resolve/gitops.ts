import type { ObjectMeta } from '../api/object.ts';

/** The labels and annotations by which each tool knows its objects. */
const MARKS = new Map([
  ['Argo CD', ['argocd.argoproj.io/tracking-id', 'argocd.argoproj.io/instance']],
  ['Flux', ['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name']],
  ['Config Sync', ['configsync.gke.io/resource-id']],
  ['Fleet', ['objectset.rio.cattle.io/id']],
  ['kapp', ['kapp.k14s.io/app']],
]);

/** The GitOps tool that tracks an object, and so would undo an edit or a deletion. */
export function trackedBy({ annotations = {}, labels = {} }: ObjectMeta): string | undefined {
  for (const [tool, marks] of MARKS) {
    if (marks.some((mark) => mark in annotations || mark in labels)) return tool;
  }
  // Argo CD 2 tracks by this label. Charts set it too, but only Helm itself adds the annotation.
  const isLabelled = 'app.kubernetes.io/instance' in labels && !('meta.helm.sh/release-name' in annotations);
  return isLabelled ? 'Argo CD' : undefined;
}
