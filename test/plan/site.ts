/**
 * Several streams on one fleet, with pods, cordons and reboots. As in the controller, each stream is planned on its own,
 * and its writes may still be under way while another is planned.
 */
import { cordonPatch, uncordonPatch } from '../../src/api/cordon.ts';
import { fleetNodeOf } from '../../src/api/node.ts';
import { merged } from '../../src/fleet/model/after-apply.ts';
import { planAll, prepare } from '../../src/plan/plan.ts';
import { drainsAskedOf, keepsCordon } from '../../src/rollout/disruption/changes.ts';
import { Memo } from '../../src/desired/memo.ts';
import { files, World } from './world.ts';

export const ZONE = 'zone';

class Stream extends World {
  constructor(site, name) {
    super();
    Object.assign(this, { site, stream: name, nodes: site.nodes, ailing: site.ailing });
    Object.defineProperty(this, 'now', { get: () => site.now, set: (now) => void (site.now = now) });
    this.holdsUp = (...facts) => this.#holdsUp(...facts);
  }

  /** A text with `drain` or `reboot` in it stands for a field that a `when` names, in a change to it or from it. */
  #disruptionOf({ working: { bundle, entry }, content = '', loaded }) {
    const texts = `${content} ${bundle?.files[0].content ?? ''}`;
    const needs = ['Drain', 'Reboot'].filter((word) => texts.includes(word.toLowerCase()));
    return bundle?.hash === loaded && !entry.restart?.ignoresWhen ? [] : needs;
  }

  #holdsUp(name, agent, entry) {
    const { site } = this;
    const disruption = this.#disruptionOf(agent);
    const text = agent.working.bundle?.files[0].content.toString() ?? '';
    if (disruption.length === 0 || text.includes('unchecked')) return false;
    const report = (more) =>
      void (agent.report = { ...agent.report, reason: undefined, disruption: undefined, ...more });
    if (!agent.working.cleared) {
      if (agent.report.reason !== 'AwaitingClearance' || !entry.clearance?.grantedAt) {
        report({ reason: 'AwaitingClearance', disruption });
        return true;
      }
      agent.working.cleared = true;
      site.onDisruption?.(name, entry, disruption);
      if (!disruption.includes('Reboot')) return false;
      report({ reason: 'Rebooting' });
      site.reboot(name);
    }
    return site.rebooting.has(name);
  }

  snapshot() {
    const { site } = this;
    const own = super.snapshot();
    return {
      ...own,
      configStreams: new Map(site.all.map((one) => [one.stream, one.configStream])),
      disruptionBudgets: [...site.budgets].map(([name, spec]) => ({ metadata: { name }, spec })),
      allowDrain: site.allowDrain,
      history: {
        ...own.history,
        stateOf: (node) => site.stateOf(node, this),
        entriesUnderWay: (node) =>
          [...site.underWay.values()].flatMap((plan) => plan.nodes.get(node)?.move?.entry ?? []),
        drainOf: (node, { name, clearance }) => site.drains.get(`${node} ${name} ${clearance?.since}`),
      },
    };
  }

  plan() {
    const others = (name, node) => {
      const other = this.site.streams.get(name);
      const rollout = other && prepare(other.snapshot(), name, this.now, other.memo);
      return rollout ? rollout.nodes.find((one) => one.node.facts.name === node.facts.name) : {};
    };
    return planAll([prepare(this.snapshot(), this.stream, this.now, this.memo)], others)[0];
  }

  /** Edits the stream's one target. */
  release(text, spec = {}, annotations = {}) {
    this.edit('main', { config: files(text), ...spec }, annotations);
  }
}

export class Site {
  now = Date.parse('2030-01-01T00:30:00Z');
  nodes = new Map();
  ailing = new Set();
  streams = new Map();
  /** The specs of the NodeDisruptionBudgets, by name. */
  budgets = new Map();
  allowDrain = true;
  /** Of each Node, the part that a cordon changes, and how many pods it has to evict. */
  objects = new Map();
  pods = new Map();
  podsPerNode = 2;
  /** The nodes with a pod that can't be evicted. */
  blocked = new Set();
  /** By node, when it comes back. */
  rebooting = new Map();
  /** What the controller has in memory: the plans that it is writing, and how its drains stand. */
  underWay = new Map();
  drains = new Map();
  cordons = [];
  #writes = 0;

  /** `zones` has a letter for each node. Each stream has settled on `v1`, and is no longer watched. */
  constructor(zones, specs) {
    for (const name of Object.keys(specs)) this.streams.set(name, new Stream(this, name));
    [...zones].forEach((zone, i) => this.addNode(`n${String(i + 1).padStart(2, '0')}`, zone));
    this.now += 5000;
    for (const one of this.all) {
      one.setStream({ rollout: { maxUnavailable: '100%' } });
      one.release('v1');
    }
    this.rest();
    for (const [name, spec] of Object.entries(specs))
      this.streams.get(name).setStream({ rollout: {}, ...spec });
    this.rest();
  }

  get all() {
    return [...this.streams.values()];
  }

  get writes() {
    return this.all.reduce((sum, { writes }) => sum + writes, this.#writes);
  }

  addNode(name, zone) {
    for (const one of this.all) one.addNode(name, zone === '-' ? {} : { [ZONE]: zone });
    this.objects.set(name, { metadata: { name, annotations: {} }, spec: {} });
    this.pods.set(name, this.podsPerNode);
  }

  /** One NodeConfigState, with the entries and reports of all streams. */
  stateOf(node, own = this.all[0]) {
    const states = this.all.flatMap((one) => one.states.get(node) ?? []);
    const state = own.states.get(node);
    const reports = states.flatMap(({ status }) => status?.streams ?? []);
    const status = (state?.status ?? reports.length > 0) && { ...state?.status, streams: reports };
    const spec = { streams: states.flatMap((one) => one.spec.streams) };
    return states.length > 0 ? { metadata: {}, ...state, spec, status: status || undefined } : undefined;
  }

  patchObject(name, patch) {
    if (!patch) return;
    const object = merged(this.objects.get(name), [], JSON.parse(JSON.stringify(patch)));
    this.objects.set(name, object);
    const { cordoned, drained } = fleetNodeOf(object);
    this.all[0].patchNode(name, { cordoned, drained });
    this.#writes++;
  }

  setReady(name, ready) {
    if (ready) this.ailing.delete(name);
    else this.ailing.add(name);
    this.notice(name);
  }

  notice(name) {
    const isKilled = this.all.some((one) => one.agents.get(name).content?.includes('kills'));
    const ready = !this.ailing.has(name) && !this.rebooting.has(name) && !isKilled;
    if (ready === this.nodes.get(name).ready) return;
    this.all[0].patchNode(name, { ready, notReadySince: ready ? undefined : this.now });
    this.#writes++;
  }

  reboot(name) {
    this.rebooting.set(name, this.now + 180_000);
    this.notice(name);
  }

  /** One look of the controller at a node's drain or cordon. */
  tend(name) {
    const asked = this.allowDrain ? drainsAskedOf(this.stateOf(name)) : [];
    const [node, object, pods] = [this.nodes.get(name), this.objects.get(name), this.pods.get(name)];
    if (asked.length === 0) {
      for (const key of this.drains.keys()) if (key.startsWith(`${name} `)) this.drains.delete(key);
      if (node.drained && !keepsCordon(this.all[0].snapshot(), node))
        this.patchObject(name, uncordonPatch(object));
      return;
    }
    if (pods > 0 && !node.drained) this.cordons.push(name);
    if (pods > 0) this.patchObject(name, cordonPatch(object));
    const blockedBy = pods > 0 && this.blocked.has(name) ? 'pod shop/db refuses' : undefined;
    if (pods > 0 && !blockedBy && node.ready) this.pods.set(name, pods - 1);
    for (const { name: stream, clearance } of asked) {
      const [key, result] = [`${name} ${stream} ${clearance.since}`, { empty: pods === 0, blockedBy }];
      if (JSON.stringify(this.drains.get(key)) !== JSON.stringify(result) || this.pods.get(name) < pods)
        this.#writes++;
      this.drains.set(key, result);
    }
  }

  /** One step of each of a node's agents. Pods come back to a node that is well and idle. */
  step(name) {
    if (this.rebooting.get(name) > this.now) return;
    if (this.rebooting.delete(name)) this.#writes++;
    for (const one of this.all) one.step(name);
    const isIdle = this.all.every((one) => !one.agents.get(name).working);
    if (isIdle && !this.nodes.get(name).cordoned && this.nodes.get(name).ready)
      this.pods.set(name, this.podsPerNode);
  }

  /** Plans a stream, once its last delivery has ended. */
  begin(stream) {
    this.end(stream);
    stream.cached = new Map(stream.states);
    const plan = stream.plan();
    this.onPlan?.(plan);
    this.underWay.set(stream, plan);
    return plan;
  }

  end(stream, lands = undefined) {
    if (this.underWay.has(stream)) stream.carryOut(this.underWay.get(stream), lands);
    this.underWay.delete(stream);
  }

  /** `lands` picks the writes that still got through. */
  killController(lands) {
    for (const one of this.all) {
      this.end(one, lands);
      one.memo = new Memo();
    }
    this.drains.clear();
  }

  /** Plans each stream and writes its moves. Gives the plans by the streams' names. */
  reconcile() {
    const plans = this.all.map((one) => this.begin(one));
    for (const one of this.all) this.end(one);
    return Object.fromEntries(plans.map((plan) => [plan.name, plan]));
  }

  /** Runs everything until nothing is written. Time stands still. `each` is called after every round. */
  settle(each = undefined) {
    for (let rounds = 0; rounds < 1000; rounds++) {
      const { writes } = this;
      const plans = this.reconcile();
      // The controller gives a stream that may need a cordon the time to be planned.
      const isCalm = this.writes === writes;
      for (const name of this.nodes.keys()) {
        if (isCalm) this.tend(name);
        this.step(name);
        this.notice(name);
      }
      each?.(plans);
      if (this.writes === writes) return plans;
    }
    throw new Error("it doesn't settle");
  }

  /** Lets time go by until nothing more is due, until `ms` have passed, or until `isDone`. */
  rest(ms = Infinity, { each = undefined, isDone = () => false } = {}) {
    const end = this.now + ms;
    for (let wakes = 0; wakes < 2000; wakes++) {
      const plans = this.settle(each);
      const wakeAt = Math.min(...Object.values(plans).map((plan) => plan.wakeAt), ...this.rebooting.values());
      if (isDone() || (wakeAt === Infinity && end === Infinity) || this.now === end) return plans;
      this.now = Math.min(wakeAt, end);
    }
    throw new Error("it doesn't come to rest");
  }
}
