import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { DEFAULT_NAMESPACE } from '../../../api/names.ts';
import { shellWord } from '../../../api/wording.ts';
import { FrameContext } from '../frame-context.ts';

const CONFIRM_MS = 1500;

/** A command to copy, with the flags that lead it to the page's own cluster or files. `words` follow `kcc`. */
export function Command({ words }: { words: string[] }): VNode {
  const { input } = useContext(FrameContext);
  const [label, setLabel] = useState('Copy');
  const flag = words[0] === 'rollout' ? '--controller-namespace' : '-n';
  const namespace = input.namespace === DEFAULT_NAMESPACE ? [] : [flag, input.namespace];
  const line = ['kcc', ...words, ...input.words, ...namespace].map(shellWord).join(' ');
  const confirm = (outcome: string): void => {
    setLabel(outcome);
    window.setTimeout(() => setLabel('Copy'), CONFIRM_MS);
  };
  const copy = (): void =>
    void navigator.clipboard.writeText(line).then(
      () => confirm('Copied'),
      () => confirm('Not allowed'),
    );
  return (
    <span class="command">
      <code>{line}</code>
      <button aria-label={`${label}: ${line}`} onClick={copy}>
        {label}
      </button>
    </span>
  );
}
