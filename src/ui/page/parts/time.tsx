import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { FrameContext } from '../frame-context.ts';
import { relativeTime } from '../words.ts';

export function Time({ at }: { at: string }): VNode {
  const { now } = useContext(FrameContext);
  return (
    <time dateTime={at} title={at}>
      {relativeTime(Date.parse(at), now)}
    </time>
  );
}
