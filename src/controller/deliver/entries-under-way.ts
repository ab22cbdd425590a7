/** The slots and clearances that a plan has granted, for as long as the cache may not show them. Other streams count them too. */
import type { StreamEntry } from '../../api/kinds/node-config-state.ts';
import type { StreamPlan } from '../../plan/types.ts';

export class EntriesUnderWay {
  /** By stream, and then by node. A stream has one delivery at a time. */
  readonly #entries = new Map<string, Map<string, StreamEntry>>();

  on(node: string): StreamEntry[] {
    return this.#entries.size === 0 ? [] : [...this.#entries.values()].flatMap((own) => own.get(node) ?? []);
  }

  begin({ name, nodes }: StreamPlan): void {
    const own = new Map<string, StreamEntry>();
    for (const [node, { move }] of nodes)
      if (move?.entry?.slot ?? move?.entry?.clearance) own.set(node, move.entry);
    if (own.size > 0) this.#entries.set(name, own);
  }

  end(stream: string): void {
    this.#entries.delete(stream);
  }
}
