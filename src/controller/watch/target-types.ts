/** Watches the CRD and the objects of each type of target, as KCCs and CRDs come and go. */
import { resourceOfCrd, servedVersion, type Crd } from '../../api/crd.ts';
import type { KatalystCustomConfig } from '../../api/kinds/katalyst.ts';
import type { TargetObject } from '../../api/kinds/target.ts';
import { slimManagers } from '../../api/managers.ts';
import { CRDS, NODE_FILE_SETS, TARGET_FINALIZERS } from '../../api/names.ts';
import type { Resource } from '../../api/object.ts';
import { decodeRecord } from '../../desired/releases/record.ts';
import { inScope } from '../../desired/scope.ts';
import { Informer } from '../../kube/informer.ts';
import { nameSelector } from '../../kube/paths.ts';
import { FILE_SET_TYPE, judgeKccs, targetTypeOf, typeName, type KccVerdict } from '../../resolve/kccs.ts';
import type { Context } from '../context.ts';
import { whyStale } from './caches.ts';
import { withStableSpec } from './slim.ts';

interface TypeWatch {
  crd: Informer<Crd>;
  targets?: Informer<TargetObject>;
}

export interface TypeListener {
  /** A type's CRD, or what is known of its objects, has changed. */
  onType: (type: string) => void;
  onTarget: (type: string, previous: TargetObject | undefined, next: TargetObject | undefined) => void;
}

export class TypeWatches {
  readonly #context: Context;
  readonly #listener: TypeListener;
  readonly #watches = new Map<string, TypeWatch>();

  constructor(context: Context, listener: TypeListener) {
    this.#context = context;
    this.#listener = listener;
  }

  get kccs(): KatalystCustomConfig[] {
    const { caches, options } = this.#context;
    return [...caches.kccs.values()].filter(({ metadata }) => inScope(options, metadata));
  }

  get crds(): Map<string, Crd> {
    const found = [...this.#watches].map(([type, { crd }]) => [type, crd.get(type)] as const);
    return new Map(found.flatMap(([type, crd]) => (crd ? [[type, crd]] : [])));
  }

  get verdicts(): Map<string, KccVerdict[]> {
    return judgeKccs(this.kccs, { crds: this.crds, allowedGroups: this.#context.options.allowedGroups });
  }

  crdCache(type: string): Informer<Crd> | undefined {
    return this.#watches.get(type)?.crd;
  }

  targetCache(type: string): Informer<TargetObject> | undefined {
    return this.#watches.get(type)?.targets;
  }

  /** Those that count. */
  targetsOf(type: string): TargetObject[] {
    const all = [...(this.targetCache(type)?.values() ?? [])];
    return all.filter(({ metadata }) => inScope(this.#context.options, metadata));
  }

  /** Why the targets of a type aren't known just now. A type that nothing refers to has none. */
  whyUnknown(type: string): string | undefined {
    const { crd, targets } = this.#watches.get(type) ?? {};
    return (crd && whyStale(crd)) ?? (targets && whyStale(targets));
  }

  /** Brings the watches in line with the KCCs and the records. It is cheap when nothing changed. */
  sync(): void {
    const recorded = new Map<string, string>();
    for (const object of this.#context.caches.records.values()) {
      const record = decodeRecord(object);
      if (record.ok) recorded.set(typeName(record.value.type), record.value.type.version);
    }
    const wanted = new Set([
      FILE_SET_TYPE,
      ...recorded.keys(),
      ...this.kccs.map((kcc) => typeName(targetTypeOf(kcc))),
    ]);
    for (const type of wanted)
      if (!this.#watches.has(type)) this.#watches.set(type, { crd: this.#watchCrd(type) });

    const { verdicts } = this;
    for (const [type, watch] of this.#watches) {
      const crd = watch.crd.get(type);
      const inherited =
        recorded.get(type) ?? (this.#hasFinalizers(watch) ? watch.targets?.resource.version : undefined);
      const resource =
        type === FILE_SET_TYPE
          ? NODE_FILE_SETS
          : (verdicts.get(type)?.[0]?.resource ?? fallback(crd, inherited));
      if (resource?.version !== watch.targets?.resource.version) {
        watch.targets?.stop();
        watch.targets = resource && this.#watchTargets(type, resource);
      }
      if (wanted.has(type) || watch.targets) continue;
      watch.crd.stop();
      this.#watches.delete(type);
    }
  }

  stop(): void {
    for (const { crd, targets } of this.#watches.values()) {
      crd.stop();
      targets?.stop();
    }
  }

  #hasFinalizers({ targets }: TypeWatch): boolean {
    const isOurs = (finalizer: string): boolean => TARGET_FINALIZERS.includes(finalizer);
    return [...(targets?.values() ?? [])].some(({ metadata }) => metadata.finalizers?.some(isOurs));
  }

  /** One watch per CRD, by name: all of a cluster's CRDs can weigh more than all of its Nodes. */
  #watchCrd(type: string): Informer<Crd> {
    const { client, log } = this.#context;
    const onChange = (): void => {
      this.sync();
      this.#listener.onType(type);
    };
    const options = {
      fieldSelector: nameSelector(type),
      transform: withStableSpec<Crd>,
      onChange,
      onState: onChange,
      log,
    };
    return new Informer(client, CRDS, options).start();
  }

  #watchTargets(type: string, resource: Resource): Informer<TargetObject> {
    return new Informer<TargetObject>(this.#context.client, resource, {
      transform: withStableSpec,
      managers: slimManagers,
      onChange: (_, previous, next) => this.#listener.onTarget(type, previous, next),
      onState: () => this.#listener.onType(type),
      log: this.#context.log,
    }).start();
  }
}

/** Targets that we have served stay in sight without their KCC, so that they can be let go of when deleted. */
function fallback(crd: Crd | undefined, version: string | undefined): Resource | undefined {
  if (!crd || version === undefined) return undefined;
  const served = servedVersion(crd, version) ?? crd.spec.versions.find((other) => other.served);
  return served && resourceOfCrd(crd, served.name);
}
