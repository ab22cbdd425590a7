/** One instant query of Prometheus's HTTP API, and what its answer comes to. */
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { clip } from '../../api/limits.ts';
import { messageOf } from '../../api/result.ts';
import type { QueryResult } from '../../desired/snapshot.ts';
import type { Query } from '../../rollout/node/queries.ts';

const TIMEOUT_MS = 10_000;
const MAX_ANSWER_BYTES = 2 ** 20;
const MAX_MESSAGE_LENGTH = 512;

interface Answer {
  status?: string;
  errorType?: string;
  error?: string;
  warnings?: string[];
  data?: { resultType?: string; result?: { metric: Record<string, string> }[] };
}

const resultOf = (outcome: QueryResult['outcome'], message: string): QueryResult => ({
  outcome,
  message: clip(message, MAX_MESSAGE_LENGTH),
});

function nameOf({ __name__: name = '', ...labels }: Record<string, string>): string {
  const pairs = Object.entries(labels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
  return `${name}{${pairs.join(', ')}}`;
}

/** The message leaves out values and counts, since each new message costs a write of the node's entry. */
function readAnswer({ status, errorType, error, warnings = [], data = {} }: Answer): QueryResult | undefined {
  if (status === 'error') {
    return errorType === 'bad_data'
      ? resultOf('invalid', `Prometheus refuses the query: ${error}`)
      : resultOf('unanswered', `Prometheus can't answer: ${error}`);
  }
  const { resultType, result } = data;
  if (status !== 'success' || !Array.isArray(result)) return undefined;
  if (resultType !== 'vector' && resultType !== 'matrix')
    return resultOf('invalid', `the Prometheus query gives a ${resultType}, where series are needed`);
  const [first] = result.map(({ metric }) => nameOf(metric)).sort();
  if (first !== undefined) return resultOf('series', result.length > 1 ? `${first} and more` : first);
  // Notes on the query start with "PromQL". Any other warning may mean that a remote store's series are missing.
  const gap = warnings.find((warning) => !warning.startsWith('PromQL '));
  return gap === undefined
    ? resultOf('empty', '')
    : resultOf('unanswered', `Prometheus's answer may be incomplete: ${gap}`);
}

async function readResponse(response: http.IncomingMessage): Promise<QueryResult> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((size += chunk.length) > MAX_ANSWER_BYTES) break;
  }
  const text = Buffer.concat(chunks).toString();
  if (size > MAX_ANSWER_BYTES && /"result":\s*\[\s*\{/.test(text.slice(0, 256)))
    return resultOf('series', 'more than 1 MiB of series');
  const foreign = resultOf(
    'unanswered',
    `--prometheus-url answers with HTTP ${response.statusCode}, and not as Prometheus does`,
  );
  try {
    return readAnswer(JSON.parse(text) as Answer) ?? foreign;
  } catch {
    return foreign;
  }
}

/** Never rejects, and follows no redirect. */
export async function askPrometheus(
  url: string,
  { promql, time }: Omit<Query, 'id'>,
  signal: AbortSignal,
  timeoutMs = TIMEOUT_MS,
): Promise<QueryResult> {
  const endpoint = new URL(`${url.replace(/\/+$/, '')}/api/v1/query`);
  const form = new URLSearchParams({ query: promql, timeout: `${timeoutMs}ms`, ...(time && { time }) });
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const request = (endpoint.protocol === 'https:' ? https : http).request(endpoint, {
    method: 'POST',
    headers,
    signal,
  });
  let isLate = false;
  const timer = setTimeout(() => ((isLate = true), request.destroy()), timeoutMs);
  try {
    // An error after the headers also ends the reading of the body, and is reported from there.
    request.on('error', () => undefined).end(form.toString());
    const [response] = (await once(request, 'response')) as [http.IncomingMessage];
    return await readResponse(response);
  } catch (error) {
    const cause = isLate
      ? `nothing within ${timeoutMs / 1000}s`
      : messageOf(error) || (error as NodeJS.ErrnoException).code;
    return resultOf('unanswered', `Prometheus doesn't answer: ${cause}`);
  } finally {
    clearTimeout(timer);
  }
}
