/** The process behind swarm.ts. Each agent has its own watch, folders and state. */
import { join } from 'node:path';
import { pino } from 'pino';
import { startAgent } from '../../src/agent/agent.ts';
import { clusterSource } from '../../src/agent/source/cluster.ts';
import { DEFAULT_NAMESPACE } from '../../src/api/names.ts';
import { connect } from '../../src/kube/connection/connect.ts';
import { inParallel, nodeName, range } from './nodes.ts';

const [kubeconfig, dir = '', count] = process.argv.slice(2);
const log = pino({ level: 'warn' });
/** Their requests share a pool of connections, which spares the one machine thousands of TLS handshakes. */
const client = await connect({ kubeconfig, userAgent: 'kcc-agent', maxInFlight: 100 });

await inParallel(range(Number(count)).map(nodeName), async (node) => {
  const agent = await startAgent({
    node,
    log,
    source: clusterSource({ client, node, namespace: DEFAULT_NAMESPACE, log }),
    root: join(dir, node, 'kcc'),
    hostRoot: join(dir, node, 'host'),
    allowPaths: ['/'],
    logActions: true,
    // One user has too few inotify watches for thousands of nodes.
    watch: false,
  });
  await agent.settled();
});
console.log('all started');
