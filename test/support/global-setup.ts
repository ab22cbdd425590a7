import { prepareRun } from './environment.ts';

export default function setup(): Promise<() => void> {
  // A test's API server lives for seconds, and would spend much of them on collecting garbage.
  process.env.GOGC ??= '400';
  return prepareRun();
}
