/** What can stand at `--prometheus-url` besides a healthy Prometheus, which verify.test.ts uses. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { askPrometheus } from '../../src/controller/verify/prometheus.ts';
import { Queries } from '../../src/controller/verify/queries.ts';
import { eventually } from '../support/eventually.ts';

const { signal } = new AbortController();
const answer = (result, warnings) =>
  JSON.stringify({ status: 'success', data: { resultType: 'vector', result }, warnings });

async function serve(respond) {
  const server = createServer((_, response) => respond(response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe('a query', () => {
  it.each([
    ['a login page', (r) => r.end('<html>'), 'unanswered', 'HTTP 200, and not as Prometheus'],
    ['other JSON', (r) => r.end('{}'), 'unanswered', 'not as Prometheus'],
    ['a redirect', (r) => r.writeHead(302, { location: '/' }).end(), 'unanswered', 'HTTP 302'],
    ['half an answer', (r) => r.write('{', () => r.destroy()), 'unanswered', "doesn't answer"],
    ['a partial answer', (r) => r.end(answer([], ['store is down'])), 'unanswered', 'store is down'],
    ['a note on the query', (r) => r.end(answer([], ['PromQL info: not a counter'])), 'empty', ''],
    ['a huge answer', (r) => r.end(answer(Array(2e5).fill({ metric: {} }))), 'series', 'more than 1 MiB'],
  ])('that meets %s', async (_, respond, outcome, message) => {
    expect(await askPrometheus(await serve(respond), { promql: 'up' }, signal)).toEqual({
      outcome,
      message: expect.stringContaining(message),
    });
  });

  it.each([
    ['before', () => undefined],
    ['after', (r) => r.write('{')],
  ])('is given up if the server falls silent %s the headers', async (_, respond) => {
    expect(await askPrometheus(await serve(respond), { promql: 'up' }, signal, 100)).toEqual({
      outcome: 'unanswered',
      message: "Prometheus doesn't answer: nothing within 0.1s",
    });
  });
});

it('has four queries open at most, and drops those that the plan no longer has', async () => {
  const open = [];
  const url = await serve((response) => open.push(response));
  const queries = new Queries({ signal, observerOf: () => undefined }, url, () => undefined);
  const all = Array.from({ length: 500 }, (_, i) => ({ id: `${i}`, promql: 'up' }));
  queries.queue.start();
  queries.follow({ name: 'app', queries: all });
  await eventually(() => expect([open.length, queries.queue.depth]).toEqual([4, 496]));
  queries.follow({ name: 'app', queries: all.slice(0, 1) });
  for (const response of open) response.end(answer([]));
  await eventually(() => queries.queue.idle);
  expect([queries.resultOf('0')?.outcome, queries.resultOf('1')]).toEqual(['empty', undefined]);
  expect(open).toHaveLength(4);
  await queries.queue.stop();
});
