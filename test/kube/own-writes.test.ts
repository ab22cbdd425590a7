import fc from 'fast-check';
import { expect, it } from 'vitest';
import { OwnWrites } from '../../src/kube/informer/own-writes.ts';

const STEPS = ['ours', 'theirs', 'recreate', 'serve', 'answer', 'answerLast', 'event', 'list'] as const;
const settle = () => new Promise((resolve) => setImmediate(resolve));

/**
 * One object's history, and every order in which requests, answers, events and the steps of a list can fall.
 * `at` is an object's place in the history, which the code under test never sees: its versions are scrambled.
 */
function world() {
  const history = [];
  let uid = 0;
  const write = () => {
    const at = history.length;
    history.push({ at, metadata: { name: 'a', uid: `u${uid}`, resourceVersion: `${(at * 7919) % 1009}` } });
    return history[at];
  };
  const unserved = [];
  const unanswered = [];
  const send = (serve) =>
    new Promise((resolve) => unserved.push(() => unanswered.push(resolve.bind(null, serve()))));
  const state = { shown: write(), ownAt: 0, watchAt: 0, list: [] };
  const show = (_, object) => void (state.shown = object);
  const writes = new OwnWrites({
    shown: () =>
      state.shown && { version: state.shown.metadata.resourceVersion, uid: state.shown.metadata.uid },
    show,
    read: () => send(() => history.at(-1)),
  });
  const relist = () => {
    let listed;
    return [
      () => writes.listBegins(),
      () => (state.watchAt = (listed = history.at(-1)).at),
      () => writes.admitsListed('a', listed) && show('a', listed),
      () => writes.listEnded(),
    ];
  };
  const steps = {
    ours() {
      const request = send(write);
      void writes.track('a', request).then(async () => {
        const { at } = await request;
        state.ownAt = Math.max(state.ownAt, at);
      });
    },
    theirs: write,
    recreate: () => (uid++, write()),
    serve: () => unserved.pop()?.(),
    answer: () => unanswered.shift()?.(),
    answerLast: () => unanswered.pop()?.(),
    event() {
      if (state.list.length > 0 || state.watchAt === history.length - 1) return;
      const object = history[++state.watchAt];
      if (writes.admitsEvent('a', object, false)) show('a', object);
    },
    list() {
      if (state.list.length === 0) state.list = relist();
      state.list.shift()();
    },
  };
  const pending = () => {
    if (state.list.length > 0) return 'list';
    if (unserved.length > 0) return 'serve';
    if (unanswered.length > 0) return 'answer';
    return state.watchAt < history.length - 1 ? 'event' : undefined;
  };
  return { history, state, steps, writes, pending };
}

it('never shows less than our own last write, and ends up at the newest version, in any order of events', async () => {
  const orders = fc.array(fc.constantFrom(...STEPS), { minLength: 10, maxLength: 50 });
  const property = fc.asyncProperty(orders, async (order) => {
    const { history, state, steps, writes, pending } = world();
    const take = async (step) => {
      steps[step]();
      await settle();
      expect(state.shown.at).toBeGreaterThanOrEqual(state.ownAt);
    };
    for (const step of order) await take(step);
    for (let step = pending(), left = 1000; step && left > 0; step = pending(), left--) await take(step);
    expect([pending(), state.shown, [...writes.keys()]]).toEqual([undefined, history.at(-1), []]);
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
});
