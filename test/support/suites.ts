/** Suites that need something of the machine. Without it they skip and say why, but in CI they fail. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, it } from 'vitest';
import { findProgram } from '../../src/sandbox/control-plane/binaries.ts';
import { Cluster, type ClusterOptions } from './cluster.ts';
import { controlPlaneBinaries, isolatedEnv, SHARED } from './environment.ts';

/** A program's name, or an ability and whether this machine has it. */
export type Need = string | { name: string; met: boolean };

export const CONTROL_PLANE: Need = {
  name: 'etcd, kube-apiserver and kubectl (set KUBEBUILDER_ASSETS, or run `kcc sandbox` once)',
  met: controlPlaneBinaries()?.kubectl !== undefined,
};
export const SHARED_FOLDER: Need = { name: 'the folder ../shared', met: existsSync(SHARED) };
export const ROOT: Need = { name: 'root', met: process.getuid?.() === 0 };

/** Programs whose older versions take other input, with the arguments that print the version. */
const VERSIONED = new Map([
  ['helm', { args: ['version', '--short'], oldestMajor: 3 }],
  ['kustomize', { args: ['version'], oldestMajor: 5 }],
]);

/** The major and minor version that a program prints. */
function versionOf(program: string, ...args: string[]): number[] {
  const { stdout } = spawnSync(program, args, { encoding: 'utf8', env: isolatedEnv(), timeout: 30_000 });
  return (
    /\bv?(\d+)\.(\d+)/
      .exec(stdout ?? '')
      ?.slice(1)
      .map(Number) ?? []
  );
}

/** The first that is recent enough. Servers are often in sbin, which only root has on its PATH. */
export function programPath(name: string): string | undefined {
  const { KUBEBUILDER_ASSETS = '', PATH = '' } = process.env;
  const wanted = VERSIONED.get(name);
  return [KUBEBUILDER_ASSETS, ...PATH.split(delimiter), '/usr/sbin', '/sbin']
    .flatMap((dir) => findProgram(name, {}, dir) ?? [])
    .find((program) => !wanted || versionOf(program, ...wanted.args)[0] >= wanted.oldestMajor);
}

/** For tests of kubectl's own behaviour, which differs between versions. */
export function matchingKubectl(): Need {
  const { apiServer, kubectl } = controlPlaneBinaries() ?? {};
  const met =
    !!apiServer &&
    !!kubectl &&
    versionOf(kubectl, 'version', '--client').join() === versionOf(apiServer, '--version').join();
  return { name: "a kubectl of the API server's version", met };
}

export function describeIf(needs: Need | Need[], title: string, suite: () => void): void {
  const missing = [needs].flat().flatMap((need) => {
    const { name, met } =
      typeof need === 'string' ? { name: need, met: programPath(need) !== undefined } : need;
    const oldest = VERSIONED.get(name)?.oldestMajor;
    return met ? [] : oldest ? `${name} ${oldest} or later` : name;
  });
  if (missing.length === 0) return void describe(title, suite);
  const message = `"${title}" needs ${missing.join(', and ')}`;
  if (process.env.CI === 'true') {
    it(title, () => Promise.reject(new Error(message)));
  } else {
    process.stderr.write(`SKIPPED: ${message}\n`);
    it.skip(message, () => undefined);
  }
}

export function describeCluster(title: string, suite: () => void): void {
  describeIf(CONTROL_PLANE, title, suite);
}

export function describeShared(title: string, suite: () => void): void {
  describeIf(SHARED_FOLDER, title, suite);
}

/** One cluster for the enclosing suite. When a test fails, the end of each process's log is shown. */
export function useCluster(options?: ClusterOptions): Cluster {
  const cluster = new Cluster();
  beforeAll(async () => void (await cluster.start(options)));
  afterAll(() => cluster.stop());
  afterEach(({ task }) => {
    if (task.result?.state !== 'fail') return;
    for (const daemon of cluster.processes.slice(-10)) {
      const tail = daemon.logs().split('\n').slice(-30).join('\n');
      console.error(`--- ${daemon.name}${daemon.running ? '' : ' (ended)'}\n${tail}`);
    }
  });
  return cluster;
}
