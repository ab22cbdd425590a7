import type { VNode } from 'preact';
import type { Phase } from '../../../plan/types.ts';
import { href, type Route } from '../route.ts';
import { Mark, phaseName } from './states.tsx';

interface Props {
  streams: { name: string; phase: Phase }[];
  current?: string;
  route: Route;
}

export function StreamTabs({ streams, current, route }: Props): VNode {
  return (
    <nav class="tabs" aria-label="Streams">
      {streams.map(({ name, phase }) => (
        <a key={name} href={href({ ...route, stream: name })} aria-current={name === current}>
          <Mark phase={phase} />
          {name}
          <span class="unseen">: {phaseName(phase)}</span>
        </a>
      ))}
    </nav>
  );
}
