import type { ComponentChildren, VNode } from 'preact';

interface Props {
  title: string;
  note?: string;
  /** Controls, which stand at the end of the heading's line. */
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ title, note, tools, children }: Props): VNode {
  return (
    <section class="panel">
      <div class="panel-head">
        <h2>{title}</h2>
        {note && <span class="muted">{note}</span>}
        {tools && <span class="tools push">{tools}</span>}
      </div>
      {children}
    </section>
  );
}
