/** One stream's objects in memory, with a controller and agents that step on command. It drives the pure planner. */
import { FEATURES } from '../../src/api/features.ts';
import { jsonEqual } from '../../src/api/json.ts';
import { isRestart } from '../../src/api/kinds/node-config-state.ts';
import { RESTART_ANNOTATIONS } from '../../src/api/names.ts';
import { timestamp } from '../../src/api/object.ts';
import { fail } from '../../src/api/result.ts';
import { Memo } from '../../src/desired/memo.ts';
import { planStream } from '../../src/plan/plan.ts';
import { decodeRecord, encodePolicyRecord, encodeRecord } from '../../src/desired/releases/record.ts';
import { recordWritesOf, retentionOf } from '../../src/plan/retention.ts';
import { encodeRevision } from '../../src/desired/targets/revisions.ts';
import { FILE_SET_TYPE } from '../../src/resolve/kccs.ts';

export const STREAM = 'app';
const apiVersion = 'nodeconfig.dev/v1alpha1';

export const files = (content, more = {}) => ({ files: { 'app.conf': { content, ...more } } });

class Agent {
  alive = true;
  /** The text on disk, and each text that it restarted on. */
  content = undefined;
  restarts = [];
  loaded = undefined;
  report = undefined;
  /** The entry that it has acknowledged, and has yet to finish. */
  working = undefined;
  features = FEATURES;
  diskFull = false;
}

export class World {
  stream = STREAM;
  now = Date.parse('2030-01-01T00:00:00Z');
  nodes = new Map();
  agents = new Map();
  states = new Map();
  /** The controller's view of `states`, which lags when told to. */
  cached = new Map();
  targets = new Map();
  policies = new Map();
  records = new Map();
  policyRecords = new Map();
  revisions = new Map();
  bundles = new Map();
  configStream = undefined;
  source = undefined;
  /** With this, a node's text is the version of its secret. */
  secretOf = undefined;
  binding = undefined;
  pods = new Map();
  memo = new Memo();
  writes = 0;
  /** Whether a text fails on a node. */
  fails = (content) => content.includes('bad');
  failsRemoval = false;
  failsRevert = false;
  /** Whether a text passes the probe, and then turns the Node not Ready, or keeps pods from starting. */
  kills = (content) => content.includes('kills');
  breaksPods = (content) => content.includes('no pods');
  /** The Nodes that are down for reasons of their own. */
  ailing = new Set();
  hasKubelets = false;
  verifyPods = true;
  /** The test pods that exist, by id, each with its result. */
  testPods = new Map();
  /** Answers a query. Without it, the controller has no Prometheus. */
  prometheus = undefined;
  queryResults = new Map();
  onMove = undefined;
  onRestart = undefined;
  /** Gives the result of a node's test pod, in place of the usual one. */
  podResult = undefined;
  /** Whether an agent that has acknowledged a change has yet to wait before it finishes it. */
  holdsUp = () => false;
  #uids = 0;

  constructor(count = 0, spec = undefined) {
    for (let i = 1; i <= count; i++) this.addNode(`n${String(i).padStart(2, '0')}`);
    this.now += 5000;
    if (spec) this.setStream(spec);
  }

  addNode(name, labels = {}) {
    const facts = { name, labels, annotations: {}, nodeInfo: {}, capacity: {} };
    this.nodes.set(name, { facts, uid: `node${++this.#uids}`, createdAt: this.now, ready: true, taints: [] });
    this.agents.set(name, new Agent());
  }

  deleteNode(name) {
    for (const map of [this.nodes, this.agents, this.states, this.cached]) map.delete(name);
  }

  label(name, labels) {
    const node = this.nodes.get(name);
    this.nodes.set(name, { ...node, facts: { ...node.facts, labels } });
  }

  /** The Node is deleted and registers again, while its machine keeps its files. */
  registerAgain(name) {
    const [{ facts }, agent] = [this.nodes.get(name), this.agents.get(name)];
    this.deleteNode(name);
    this.addNode(name, facts.labels);
    this.agents.set(name, agent);
  }

  patchNode(name, fields) {
    this.nodes.set(name, { ...this.nodes.get(name), ...fields });
  }

  setReady(name, ready) {
    if (ready) this.ailing.delete(name);
    else this.ailing.add(name);
    this.notice(name);
  }

  /** Kubernetes notices how the Node is, which it does a while after the cause. */
  notice(name) {
    const { content } = this.agents.get(name);
    const ready = !this.ailing.has(name) && !(content !== undefined && this.kills(content, name));
    if (ready !== this.nodes.get(name).ready)
      this.patchNode(name, { ready, notReadySince: ready ? undefined : this.now });
  }

  noticeAll() {
    for (const name of this.nodes.keys()) this.notice(name);
  }

  /** Keeps the test pods that the plan asks for. Each ends when it is next looked at. */
  #runPods({ podTests }) {
    const before = this.testPods;
    this.testPods = new Map();
    for (const { id, node } of podTests) {
      const { content = '' } = this.agents.get(node);
      const hangs = !before.has(id) || this.breaksPods(content, node);
      const result = hangs
        ? { outcome: 'pending', message: 'no sandbox' }
        : { outcome: 'passed', message: '' };
      this.testPods.set(id, this.podResult?.(node) ?? result);
      if (this.testPods.get(id).outcome !== before.get(id)?.outcome) this.writes++;
    }
  }

  #runQueries({ queries }) {
    const before = this.queryResults;
    this.queryResults = new Map(queries.map((query) => [query.id, this.prometheus(query)]));
    for (const [id, result] of this.queryResults) if (!jsonEqual(result, before.get(id))) this.writes++;
  }

  setStream(spec) {
    this.configStream = {
      apiVersion,
      kind: 'ConfigStream',
      metadata: { ...this.configStream?.metadata, name: this.stream },
      spec,
    };
  }

  /** As `kcc rollout restart` does. */
  restart(nodes = undefined, ignoresWhen = undefined) {
    const annotations = {
      [RESTART_ANNOTATIONS.token]: `token${++this.#uids}`,
      [RESTART_ANNOTATIONS.nodes]: nodes?.join(),
      [RESTART_ANNOTATIONS.ignoresWhen]: ignoresWhen,
    };
    this.configStream = { ...this.configStream, metadata: { ...this.configStream.metadata, annotations } };
  }

  setPolicy(name, spec) {
    this.policies.set(name, { apiVersion, kind: 'NodeOverridePolicy', metadata: { name }, spec });
  }

  /** Creates a target, or merges fields into its spec. */
  edit(name, spec, annotations = {}) {
    const before = this.targets.get(name);
    const metadata = before?.metadata ?? {
      name,
      uid: `uid${++this.#uids}`,
      creationTimestamp: timestamp(this.now),
    };
    this.targets.set(name, {
      apiVersion,
      kind: 'NodeFileSet',
      metadata: { ...metadata, annotations: { ...metadata.annotations, ...annotations } },
      spec: { stream: this.stream, ...before?.spec, ...spec },
    });
  }

  record(name) {
    const object = this.records.get(this.targets.get(name).metadata.uid);
    return object && decodeRecord(object).value;
  }

  entry(node) {
    return this.states.get(node)?.spec.streams[0];
  }

  /** Gives the function that takes the API back to this moment, as a restore of etcd does. */
  backUp() {
    const stores = ['states', 'targets', 'records', 'policyRecords', 'revisions', 'bundles'];
    const copies = stores.map((store) => [store, new Map(this[store])]);
    return () => void Object.assign(this, Object.fromEntries(copies));
  }

  /** The text on each node, in order of name. */
  contents() {
    return [...this.agents.values()].map(({ content }) => content);
  }

  count(content) {
    return this.contents().filter((one) => one === content).length;
  }

  snapshot() {
    return {
      nodes: this.nodes,
      crds: new Map(),
      kccs: [],
      targets: new Map([[FILE_SET_TYPE, [...this.targets.values()]]]),
      configStreams: new Map(this.configStream && [[this.stream, this.configStream]]),
      policies: [...this.policies.values()],
      disruptionBudgets: [],
      lookup: () => (this.source ? { ok: true, value: this.source } : fail('it is missing')),
      secretOf: this.secretOf,
      mountedBy: () => this.binding,
      restartsPods: () => false,
      verifyPods: this.verifyPods,
      hasPrometheus: this.prometheus !== undefined,
      history: {
        queryResult: (id) => this.queryResults.get(id),
        hasKubelet: () => this.hasKubelets,
        podTestResult: (id) => this.testPods.get(id),
        stateOf: (node) => this.cached.get(node),
        cncOf: () => undefined,
        records: [...this.records.values(), ...this.policyRecords.values()],
        revisions: [...this.revisions.values()],
        hasBundle: (name) => this.bundles.has(name),
        isNew: (node) => !this.cached.has(node),
        podsOn: (_, node) => this.pods.get(this.agents.get(node).content),
      },
    };
  }

  plan() {
    return planStream(this.snapshot(), this.stream, this.now, this.memo);
  }

  /** One plan, carried out. `stale` leaves the cache behind, and `lands` picks the moves that get written. */
  reconcile({ stale = false, lands = () => true } = {}) {
    if (!stale) this.cached = new Map(this.states);
    return this.carryOut(this.plan(), lands);
  }

  carryOut(plan, lands = () => true) {
    this.#save(plan);
    const moving = [...plan.nodes.values()].filter(({ move }) => move);
    for (const node of moving) if (lands(node)) this.#move(node, plan);
    for (const [name, { move }] of plan.nodes)
      if (!this.states.has(name) && !move) this.#writeSpec(name, undefined);
    if (moving.length === 0) this.#prune(plan);
    this.#runPods(plan);
    this.#runQueries(plan);
    return plan;
  }

  saveRecords(plan) {
    const writes = recordWritesOf(plan);
    for (const { record, format } of writes.targets)
      this.records.set(record.uid, encodeRecord(record, 'ns', format));
    for (const record of writes.policies) {
      if (record.versions.length === 0) this.policyRecords.delete(record.name);
      else this.policyRecords.set(record.name, encodePolicyRecord(record, 'ns'));
    }
    this.writes += writes.targets.length + writes.policies.length;
  }

  #save(plan) {
    const { targets, input } = plan;
    this.saveRecords(plan);
    for (const revision of targets.flatMap(({ revisions }) => revisions)) {
      if (input.revisions.includes(revision)) continue;
      this.revisions.set(revision.name, encodeRevision(revision, 'ns'));
      this.writes++;
    }
  }

  #move(node, plan) {
    const { state, move, goal, winner } = node;
    const stored = this.states.get(state.name);
    if (
      !jsonEqual(stored?.spec.streams[0], state.stored) ||
      !jsonEqual(stored?.status?.streams[0], state.report)
    ) {
      return void this.cached.set(state.name, stored);
    }
    const stable = (goal.target ?? winner)?.serving.stable?.render(node.node.facts);
    for (const { bundle } of [goal.rendered ?? {}, stable ?? {}]) {
      if (bundle && bundle.name === move.entry?.bundle) this.bundles.set(bundle.name, bundle);
    }
    this.#writeSpec(state.name, move.entry);
    this.onMove?.(node, plan);
  }

  #writeSpec(name, entry) {
    const before = this.states.get(name);
    const { generation = 0, creationTimestamp = timestamp(this.now) } = before?.metadata ?? {};
    const metadata = { name, generation: generation + 1, creationTimestamp };
    const state = {
      ...before,
      metadata,
      spec: { streams: entry ? [JSON.parse(JSON.stringify(entry))] : [] },
    };
    this.states.set(name, state);
    this.cached.set(name, state);
    this.writes++;
  }

  #prune(plan) {
    const { bundles, pruned } = retentionOf(plan);
    const owners = new Set([...plan.targets, ...plan.departed].map(({ uid }) => uid));
    for (const name of this.bundles.keys()) if (!bundles.has(name)) this.bundles.delete(name);
    for (const { name } of pruned) this.revisions.delete(name);
    for (const uid of this.records.keys()) if (!owners.has(uid)) this.records.delete(uid);
  }

  /** One step of an agent: it acknowledges its entry, or finishes the one that it has acknowledged. */
  step(name) {
    const [agent, state] = [this.agents.get(name), this.states.get(name)];
    if (!agent.alive || !state) return;
    const [entry] = state.spec.streams;
    const asked = entry?.bundle !== undefined || entry?.remove === true;
    const answered =
      agent.report && agent.report.bundle === entry?.bundle && agent.report.attempt === entry?.attempt;
    const [shown] = state.status?.streams ?? [];
    const echoed = entry?.bundle && shown?.bundle === entry.bundle && shown.attempt === entry.attempt;
    const spent = echoed && !shown.retrying && (shown.phase !== 'Applying' || shown.reason === 'Diverged');
    const rejoins =
      entry?.joining && entry.bundle && !answered && agent.loaded && agent.loaded !== entry.hash;
    const request = { bundle: entry?.bundle, attempt: entry?.attempt };
    const diverged = ((spent && !answered) || rejoins) && {
      ...agent.report,
      ...request,
      phase: 'Applying',
      reason: 'Diverged',
    };
    // A change that could not begin ends with its entry.
    if ((agent.report?.retrying || agent.report?.reason === 'AwaitingClearance') && !answered)
      [agent.working, agent.report] = [undefined, agent.settled];
    if (agent.working) {
      if (!this.holdsUp(name, agent, entry)) this.#finish(name, agent);
    } else if (asked && !answered && !diverged) {
      const bundle = entry.bundle && this.bundles.get(entry.bundle);
      if (entry.bundle && !bundle) throw new Error(`${name} was given ${entry.bundle}, which doesn't exist`);
      agent.working = { entry, bundle };
      agent.settled = agent.report;
      agent.report = {
        ...agent.report,
        name: this.stream,
        bundle: entry.bundle,
        attempt: entry.attempt,
        phase: 'Applying',
      };
    } else if (!entry && !agent.report?.bundle) agent.report = undefined;
    const status = {
      agent: { features: agent.features },
      observedGeneration: state.metadata.generation,
      streams: diverged ? [diverged] : agent.report ? [agent.report] : [],
    };
    if (jsonEqual(status, state.status)) return;
    this.states.set(name, { ...state, status });
    this.writes++;
  }

  #finish(name, agent) {
    const { entry, bundle } = agent.working;
    const content = bundle?.files[0].secret?.version ?? bundle?.files[0].content.toString();
    const changes = !entry.keep && (bundle?.hash !== agent.loaded || isRestart(entry));
    if (changes && agent.diskFull) {
      agent.report = {
        ...agent.report,
        phase: 'Failed',
        reason: 'WriteFailed',
        message: 'no room',
        retrying: true,
      };
      return;
    }
    const failed = changes && (bundle ? this.fails(content, name) : this.failsRemoval);
    if (changes) this.onRestart?.(name, entry, agent);
    if (changes) agent.restarts.push(content);
    if (changes && !failed) [agent.loaded, agent.content] = [bundle?.hash, content];
    const outcome = failed
      ? {
          phase: 'Failed',
          reason: 'Unhealthy',
          message: 'no answer',
          ...(this.failsRevert && { revertFailed: true }),
        }
      : { phase: 'Ready' };
    const { name: stream, bundle: echoed, attempt } = agent.report;
    agent.report = {
      name: stream,
      bundle: echoed,
      attempt,
      ...outcome,
      writtenHash: agent.loaded,
      loadedHash: agent.loaded,
    };
    agent.working = undefined;
  }

  stepAll() {
    for (const name of this.agents.keys()) this.step(name);
  }

  /** Runs controller and agents until nothing is written. Time stands still. */
  settle({ agentSteps = 1 } = {}) {
    for (let rounds = 0; rounds < 500; rounds++) {
      const { writes } = this;
      const plan = this.reconcile();
      for (let i = 0; i < agentSteps; i++) this.stepAll();
      if (this.writes === writes) return plan;
    }
    throw new Error("it doesn't settle");
  }

  /** Lets time go by in one step, before which Kubernetes has noticed nothing. */
  pass(ms) {
    this.now += ms;
    return this.settle();
  }
}
