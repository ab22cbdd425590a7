/** Naming nodes, and choosing one. */
import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import type { NodeSample } from '../../../views/screens/rows.ts';
import { href } from '../route.ts';
import { number } from '../words.ts';

export function NodeLinks({
  nodes,
  stream,
  most = 5,
}: {
  nodes: NodeSample;
  stream?: string;
  most?: number;
}): VNode {
  const shown = nodes.names.slice(0, most);
  return (
    <span class="nodes">
      {shown.map((node) => (
        <a key={node} href={href({ screen: 'node', node, stream })}>
          {node}
        </a>
      ))}
      {nodes.count > shown.length && <span class="muted">and {number(nodes.count - shown.length)} more</span>}
    </span>
  );
}

/** A form's field for the name of a node, which the server completes. */
export function NodeField({ name, label, value }: { name: string; label: string; value?: string }): VNode {
  const [list, [options, setOptions]] = [useId(), useState<string[]>([])];
  const complete = ({ currentTarget }: { currentTarget: HTMLInputElement }): void =>
    void fetch(`nodes?q=${encodeURIComponent(currentTarget.value)}`)
      .then((response) => response.json() as Promise<string[]>)
      .then(setOptions, () => setOptions([]));
  return (
    <label>
      {label}
      <input
        key={value}
        name={name}
        list={list}
        defaultValue={value}
        required
        autocomplete="off"
        spellcheck={false}
        onFocus={complete}
        onInput={complete}
      />
      <datalist id={list}>
        {options.map((option) => (
          <option value={option} />
        ))}
      </datalist>
    </label>
  );
}
