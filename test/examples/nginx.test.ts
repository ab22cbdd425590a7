/** examples/nginx as its README has it: the shipped files, in `kcc sandbox`, on five real nginx servers. */
import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { NODE_CONFIG_STATES, NODE_FILE_SETS } from '../../src/api/names.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { Service } from '../../src/sandbox/service.ts';
import { runProgram, startCli } from '../support/cli.ts';
import { controlPlaneBinaries, isolatedEnv, REPO } from '../support/environment.ts';
import { eventually } from '../support/eventually.ts';
import { CONTROL_PLANE, describeIf, programPath } from '../support/suites.ts';
import { tempDir } from '../support/temp-dir.ts';

const EXAMPLE = join(REPO, 'examples/nginx');
/** In the order of a rollout. */
const NODES = ['node-3', 'node-2', 'node-5', 'node-1', 'node-4'];
const [FIRST, LAST] = [NODES[0], NODES.at(-1)];
const each = (value, others = {}) => ({ ...Object.fromEntries(NODES.map((n) => [n, value])), ...others });
const byNode = (valueOf) => Object.fromEntries(NODES.map((node) => [node, valueOf(node)]));

describeIf([CONTROL_PLANE, 'nginx', 'curl'], 'the nginx example', () => {
  let sandbox, servers, client, kubeconfig, polling;
  let ended = false;
  /** Each node's answers since the test began, without repeats. */
  const answers = byNode(() => []);

  const onNode = (node, path) => join(dirname(dirname(kubeconfig)), 'nodes', node, 'host', path);
  const read = (node, path) => readFileSync(onNode(node, path), 'utf8');
  const reloads = (node) => read(node, 'run/nginx.log').match(/: reconfiguring$/gm)?.length ?? 0;

  const request = (node) =>
    new Promise((resolve, reject) => {
      get({ socketPath: onNode(node, 'run/nginx.sock'), agent: false }, (response) => {
        response.toArray().then((body) => resolve(`${response.statusCode} ${body.join('')}`), reject);
      }).on('error', reject);
    });

  async function poll(node) {
    for (; !ended; await sleep(50)) {
      const answer = await request(node).catch(String);
      if (answer !== answers[node].at(-1)) answers[node].push(answer);
    }
  }

  async function kubectl(...args) {
    const all = [...args, `--kubeconfig=${kubeconfig}`, `--cache-dir=${join(dirname(kubeconfig), 'cache')}`];
    const result = await runProgram(controlPlaneBinaries().kubectl, all, { cwd: EXAMPLE });
    expect(result).toMatchObject({ code: 0, stderr: '' });
    return result.stdout;
  }

  /** Makes a change, waits for its outcome, and tells what each node did meanwhile. */
  async function change(args, reason, answer) {
    const before = byNode(reloads);
    for (const node of NODES) answers[node] = answers[node].slice(-1);
    await kubectl(...args);
    const outcome = await eventually(
      async () => {
        const { metadata, status } = await client.get(NODE_FILE_SETS, { name: 'nginx' });
        const ready = status.conditions.find(({ type }) => type === 'Ready');
        expect([status.observedGeneration, ready.reason]).toEqual([metadata.generation, reason]);
        const states = await client.list(NODE_CONFIG_STATES);
        for (const { spec, status } of states) {
          expect(status.streams[0].bundle).toBe(spec.streams[0].bundle);
          expect(status.streams[0].phase).not.toBe('Applying');
        }
        expect(byNode((node) => answers[node].at(-1))).toEqual(each(answer));
        const failed = states.filter(({ status }) => status.streams[0].phase === 'Failed');
        const failures = failed.map(({ metadata, status }) => [metadata.name, status.streams[0].reason]);
        return { message: ready.message, failures: Object.fromEntries(failures) };
      },
      { timeoutMs: 55_000, intervalMs: 100 },
    );
    return {
      ...outcome,
      reloads: byNode((node) => reloads(node) - before[node]),
      // Old and new workers answer side by side for a moment, so the order within a reload means nothing.
      answers: byNode((node) => [...new Set(answers[node])]),
    };
  }

  const edit = (name) => [
    'patch',
    'nodefileset',
    'nginx',
    '--type=merge',
    `--patch-file=edits/${name}.patch`,
  ];

  beforeAll(async () => {
    const { etcd, apiServer } = controlPlaneBinaries();
    const PATH = [process.env.PATH, ...[etcd, apiServer, programPath('nginx')].map(dirname)].join(':');
    const args = ['sandbox', '--nodes', '5', '--allow-action', 'signal', '--allow-action', 'exec'];
    sandbox = startCli(args, { PATH, TMPDIR: tempDir() });
    await sandbox.waitUntil(() => sandbox.logs().includes('export KUBECONFIG='));
    kubeconfig = /KUBECONFIG=(.*)/.exec(sandbox.logs())[1];
    client = await connect({ kubeconfig });
    servers = new Service({
      name: 'serve.sh',
      command: [join(EXAMPLE, 'serve.sh')],
      env: isolatedEnv({ PATH, KUBECONFIG: kubeconfig }),
      logFile: join(tempDir(), 'log'),
    });
    await servers.waitUntil(() => /^(node-\d: stock 200 +){5}$/m.test(servers.logs()));
    polling = Promise.all(NODES.map(poll));
    await eventually(() => expect(answers).toEqual(each(['200 stock'])));
  });

  afterAll(async () => {
    ended = true;
    await polling;
    client?.close();
    await servers?.stop();
    await sandbox?.stop();
  });

  it('takes over from the config that the system shipped', async () => {
    expect(await change(['apply', '-f', 'nginx.yaml'], 'Loaded', '200 one')).toMatchObject({
      reloads: each(1),
      answers: each(['200 stock', '200 one']),
    });
  });

  it('reloads each nginx once for a good edit', async () => {
    expect(await change(edit('good'), 'Loaded', '200 two')).toMatchObject({
      reloads: each(1),
      answers: each(['200 one', '200 two']),
    });
  });

  it('never lets a syntax error go live', async () => {
    const outcome = await change(edit('syntax-error'), 'Halted', '200 two');
    expect(outcome).toEqual({
      message: expect.stringMatching(`${FIRST}.*CheckFailed.*\\n.*unexpected end of file`),
      failures: { [FIRST]: 'CheckFailed' },
      reloads: each(0),
      answers: each(['200 two']),
    });
    expect(byNode((node) => read(node, 'etc/nginx/site.conf'))).toEqual(each('return 200 "two";\n'));
  });

  it('lets a config that serves errors reach one node, and reverts it there', async () => {
    expect(await change(edit('serves-errors'), 'Halted', '200 two')).toEqual({
      message: expect.stringMatching(`${FIRST}.*Unhealthy.*500`),
      failures: { [FIRST]: 'Unhealthy' },
      reloads: each(0, { [FIRST]: 2 }),
      answers: each(['200 two'], { [FIRST]: ['200 two', '500 four'] }),
    });
  });

  it('rolls every node back from a config that fails only on a later one', async () => {
    expect(await change(edit('fails-late'), 'Halted', '200 two')).toEqual({
      message: expect.stringMatching(`${LAST}.*Unhealthy.*500`),
      failures: { [LAST]: 'Unhealthy' },
      reloads: each(2),
      answers: each(['200 two', '200 five'], { [LAST]: ['200 two', '500 five'] }),
    });
  });

  it('stops the servers when the sandbox ends', async () => {
    const pids = NODES.map((node) => Number(read(node, 'run/nginx.pid')));
    await sandbox.stop();
    await servers.exited;
    for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  });
});
