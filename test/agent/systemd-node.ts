import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { AgentOptions } from '../../src/agent/context.ts';
import { tempDir } from '../support/temp-dir.ts';
import { bootSystemd } from './real-systemd.ts';
import { TestNode } from './test-node.ts';

/**
 * A node with a real systemd of its own, which sees the same paths as the agent. Its program notes its config and its
 * arguments when it starts, and exits with 0 if the config says "bad".
 */
export async function systemdNode() {
  const dir = tempDir();
  let systemd = await bootSystemd(dir);
  onTestFinished(() => systemd.stop());
  const node = new TestNode(dir);
  const conf = join(dir, 'etc', 'a "b" %n $HOME\\.conf');
  mkdirSync(join(dir, 'etc'));
  writeFileSync(conf, 'shipped');
  writeFileSync(
    join(dir, 'run'),
    `echo $(cat ${dir}/etc/*.conf) "$@" >> ${dir}/runs; grep -q bad ${dir}/etc/*.conf || exec sleep 600`,
  );
  const options = (more: Partial<AgentOptions> = {}) => ({
    hostRoot: '/',
    allowPaths: [dir],
    execPrefix: systemd.enter,
    rescue: true,
    ...more,
  });
  const systemctl = async (...args: string[]) => (await systemd.systemctl(...args)).stdout.trim();
  return {
    node,
    conf,
    options,
    systemctl,
    units: systemd.units,
    unitText: (settings = '') =>
      `[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/sh ${dir}/run\nStandardOutput=null\n${settings}\n` +
      '[Install]\nWantedBy=test.target\n',
    /** What there is of any rescue, in systemd's folders and among its units. */
    leftovers: async () => [
      ...readdirSync(systemd.units, { recursive: true }).filter((name) => name.includes('kcc-')),
      ...((await systemctl('list-units', '--plain', '--no-legend', 'kcc-*')).match(/kcc-\S+/g) ?? []),
    ],
    async reboot() {
      await systemd.stop();
      systemd = await bootSystemd(dir);
    },
  };
}
