import type { VNode } from 'preact';

/** A message as the commands print it. It stays text, and only the commands that it names are set as code. */
export function Message({ text }: { text: string }): VNode {
  return (
    <p class="message">
      {text.split(/`(kcc [^`]*)`/).map((part, i) => (i % 2 ? <code>{part}</code> : part))}
    </p>
  );
}
