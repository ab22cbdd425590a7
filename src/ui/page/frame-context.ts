import { createContext } from 'preact';
import type { Frame } from '../frames.ts';

/** For the parts that show a time or a command. */
export const FrameContext = createContext<Pick<Frame, 'input' | 'now'>>({
  input: { files: false, words: [], namespace: '' },
  now: 0,
});
