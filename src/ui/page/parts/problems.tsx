import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Problem } from '../../../views/screens/problems.ts';
import { href } from '../route.ts';
import { counted } from '../words.ts';
import { Command } from './command.tsx';
import { Message } from './message.tsx';
import { NodeLinks } from './nodes.tsx';
import { Mark } from './states.tsx';

/** More would push the map off the screen. */
const FIRST_PROBLEMS = 4;

function Item({ level, reason, message, streams, nodes, commands }: Problem): VNode {
  const [stream] = streams;
  return (
    <li class={level}>
      <div class="cause">
        <strong>
          <Mark phase={level === 'error' ? 'failed' : 'down'} />
          {reason}
        </strong>
        {streams.length > 1 ? (
          <span class="muted" title={streams.join(', ')}>
            {counted(streams.length, 'stream')}
          </span>
        ) : (
          stream && <a href={href({ screen: 'stream', stream })}>{stream}</a>
        )}
      </div>
      <div class="detail">
        <Message text={message} />
        {nodes.count > 0 && <NodeLinks nodes={nodes} stream={stream} />}
        {commands.length > 0 && (
          <div class="commands">
            {commands.map((words) => (
              <Command words={words} />
            ))}
          </div>
        )}
      </div>
    </li>
  );
}

export function Problems({ problems }: { problems: Problem[] }): VNode | null {
  const [isOpen, setOpen] = useState(false);
  if (problems.length === 0) return null;
  const more = problems.length - FIRST_PROBLEMS;
  return (
    <section class="panel problems" aria-label="Problems">
      <ul>
        {problems.slice(0, isOpen ? undefined : FIRST_PROBLEMS).map((problem) => (
          <Item {...problem} />
        ))}
      </ul>
      {more > 0 && (
        <button class="more" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Show fewer' : `Show ${counted(more, 'more problem')}`}
        </button>
      )}
    </section>
  );
}
