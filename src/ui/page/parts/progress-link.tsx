import type { VNode } from 'preact';
import type { Readiness } from '../../../api/conditions.ts';
import type { Noticed } from '../../../views/notices.ts';
import type { Counts } from '../../../views/status.ts';
import { href, type Route } from '../route.ts';
import { Bar, State } from './states.tsx';

interface Props {
  name: string;
  row: Counts & Readiness & Noticed;
  to: Route;
  isCurrent: boolean;
}

/** A stream or a target in a list to choose from, with how far it has got. */
export function ProgressLink({ name, row, to, isCurrent }: Props): VNode {
  return (
    <a href={href(to)} aria-current={isCurrent} title={`${name}: ${row.message}`}>
      <span class="line-up">
        <strong>{name}</strong>
        <State {...row} />
      </span>
      <Bar counts={row} />
    </a>
  );
}
