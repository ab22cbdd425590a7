import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import { startAgent, type Agent } from '../../src/agent/agent.ts';
import type { AgentOptions } from '../../src/agent/context.ts';
import type { AgentEvent, BundleSource, Wanted } from '../../src/agent/source/source.ts';
import type { Bundle } from '../../src/api/bundle.ts';
import type { PastChange, StreamEntry, StreamReport } from '../../src/api/kinds/node-config-state.ts';
import { eventually } from '../support/eventually.ts';
import { tempDir } from '../support/temp-dir.ts';
import { sh } from './bundles.ts';

/** A node in a temporary folder, with an agent in this process. The test is the agent's source. */
export class TestNode {
  readonly root: string;
  readonly hostRoot: string;
  readonly bundles = new Map<string, Bundle>();
  readonly events: AgentEvent[] = [];
  readonly changes: PastChange[] = [];
  /** Every report that the agent has made. */
  readonly history: StreamReport[] = [];
  /** The report that stood each time the agent waited for an acknowledgement. */
  readonly acknowledged: unknown[] = [];
  logs = '';
  agent!: Agent;
  private readonly entries = new Map<string, StreamEntry>();
  private reports: readonly StreamReport[] = [];
  private onWanted?: (wanted: Wanted) => void;

  constructor(readonly dir = tempDir()) {
    this.root = join(dir, 'kcc');
    this.hostRoot = join(dir, 'host');
    onTestFinished(() => this.agent?.stop());
  }

  /** Stops the agent first, if one is running. It hears nothing until the test speaks. */
  async start(options: Partial<AgentOptions> = {}) {
    await this.agent?.stop();
    this.reports = [];
    const source: BundleSource = {
      start: (onWanted) => (this.onWanted = onWanted),
      fetch: async (name) => this.bundles.get(name) ?? Promise.reject(new Error(`no bundle ${name}`)),
      report: (reports) => this.history.push(...(this.reports = reports)),
      acknowledged: async ({ name }) => void this.acknowledged.push(this.report(name)),
      changed: (change) => this.changes.push(change),
      event: (event) => this.events.push(event),
    };
    this.agent = await startAgent({
      node: 'n1',
      root: this.root,
      hostRoot: this.hostRoot,
      source,
      log: pino({ level: 'debug' }, { write: (line) => (this.logs += line) }),
      allowPaths: ['/etc'],
      allowActions: ['exec', 'signal', 'http', 'systemd'],
      watch: false,
      verifyIntervalMs: 0,
      ...options,
    });
    return this;
  }

  async restart(options?: Partial<AgentOptions>) {
    await this.start(options);
    return this.tell();
  }

  tell(wanted: Wanted = { streams: [...this.entries.values()] }) {
    this.onWanted?.(wanted);
    return this.agent.settled();
  }

  /** Doesn't wait. */
  offer(bundle: Bundle, entry: Partial<StreamEntry> = {}) {
    this.bundles.set(bundle.name, bundle);
    this.entries.set(bundle.stream, { name: bundle.stream, bundle: bundle.name, attempt: 1, ...entry });
    void this.tell();
  }

  async give(bundle: Bundle, entry?: Partial<StreamEntry>) {
    this.offer(bundle, entry);
    await this.agent.settled();
    return this.report(bundle.stream);
  }

  async load(bundle: Bundle) {
    expect(await this.give(bundle)).toMatchObject({ phase: 'Ready', loadedHash: bundle.hash });
  }

  async remove(name = 'app', attempt = 1, entry: Partial<StreamEntry> = {}) {
    this.entries.set(name, { name, remove: true, attempt, ...entry });
    await this.tell();
    return this.report(name);
  }

  report(name = 'app') {
    return this.reports.find((report) => report.name === name);
  }

  reaches(expected: Partial<StreamReport>) {
    return eventually(() => expect(this.report(expected.name)).toMatchObject(expected));
  }

  config(name = '', stream = 'app') {
    return join(this.root, 'config', stream, name);
  }

  host(path = '/etc/app.conf') {
    return join(this.hostRoot, path);
  }

  plant(path: string, content: string, mode = 0o644) {
    mkdirSync(dirname(this.host(path)), { recursive: true });
    writeFileSync(this.host(path), content, { mode });
  }

  /** The folder's entries, with the random name of each version as `..VERSION`. */
  listing(stream = 'app') {
    const names = readdirSync(this.config('', stream));
    return names.map((name) => name.replace(/^\.\.[0-9a-f]{16}-.*/, '..VERSION')).sort();
  }

  /** An action that notes what `app.conf` holds, and then runs `script`. */
  noting(script = 'true') {
    return {
      exec: sh(`echo "$(cat "$KCC_DIR/app.conf" 2>/dev/null)" >> "$1"; ${script}`, join(this.dir, 'runs')),
    };
  }

  runs() {
    return (read(join(this.dir, 'runs')) ?? '').split('\n').slice(0, -1);
  }

  /** Shell code that blocks until `open()`, or until the run's files are gone. */
  get gate() {
    return `while [ -d '${this.dir}' ] && [ ! -e '${this.dir}/gate' ]; do sleep 0.02; done`;
  }

  open() {
    writeFileSync(join(this.dir, 'gate'), '');
  }
}

export function startNode(options?: Partial<AgentOptions>) {
  return new TestNode().start(options);
}

export function read(path: string) {
  return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
}
