/**
 * One random history of three streams under NodeDisruptionBudgets, with waves, drains and reboots. What must hold is
 * counted from the objects and the machines, with none of the planner's rules.
 */
import { RETRY_ANNOTATION } from '../../../src/api/names.ts';
import { restartProgressOf } from '../../../src/views/restart.ts';
import { seededRandom } from '../../support/random.ts';
import { Site, ZONE } from '../site.ts';
import { must } from './invariants.ts';

const HOUR = 3_600_000;
const KEEP = 'karpenter.sh/do-not-disrupt';

/** How often the histories reached each case that a check guards. */
export const newSiteTally = () => ({
  atLimit: 0,
  inWindow: 0,
  afterDependency: 0,
  inWave: 0,
  drains: 0,
  reboots: 0,
  drainsBlocked: 0,
  backDespiteStop: 0,
  othersCordonKept: 0,
  killsInDrain: 0,
  restarts: 0,
});

export class SiteHistory {
  version = 1;
  /** The nodes that someone else has cordoned. */
  theirs = new Set();

  constructor(seed, seen) {
    const random = (this.random = seededRandom(seed));
    this.seen = seen;
    const specOf = (dependsOn) => ({
      dependsOn,
      drain: { timeout: '5m' },
      rollout: {
        maxUnavailable: random.pick([1, 2, '100%']),
        waves: random.pick([undefined, { byLabel: ZONE, order: ['b'], soak: random.pick(['0s', '4m']) }]),
      },
    });
    this.specs = {
      runtime: specOf(),
      kubelet: specOf(random.pick([undefined, ['runtime']])),
      sysctl: specOf(),
    };
    const site = (this.site = new Site(random.pick(['aab', 'abab', 'aabb-']), this.specs));
    site.patchObject('n01', { metadata: { annotations: { [KEEP]: 'false' } } });
    this.setBudget();
    for (const one of site.all) {
      const restarted = new Set();
      one.onRestart = (name, { restart }, { loaded }) => {
        if (restart?.how !== 'Alone') return;
        // A restart that has failed is made again after a retry, or on other files.
        const key = [
          name,
          restart.id,
          one.targets.get('main').metadata.annotations[RETRY_ANNOTATION],
          loaded,
        ].join();
        must(!restarted.has(key), `${name} restarted ${one.stream} twice for one request`);
        if (!one.fails(one.agents.get(name).content, name)) restarted.add(key);
        seen.restarts++;
      };
    }
    site.onPlan = (plan) => this.check(plan);
    site.onDisruption = (name, entry, disruption) => {
      const isEmpty = site.pods.get(name) === 0 || this.wasDown.has(name);
      must(!disruption.includes('Drain') || isEmpty, `${name} changed with its pods on it`);
      seen[disruption.includes('Reboot') ? 'reboots' : 'drains']++;
    };
  }

  /** The nodes that weren't Ready when they were last cleared. */
  wasDown = new Set();
  node = () => this.random.pick([...this.site.nodes.keys()]);
  stream = () => this.random.pick(this.site.all);

  setBudget() {
    const { random } = this;
    this.site.budgets.set('shared', {
      nodeLabelSelector: random.pick([undefined, undefined, `${ZONE}=a`]),
      streams: random.pick([undefined, ['*'], ['runtime', 'kubelet']]),
      maxUnavailable: random.pick([undefined, 1, 1, 2]),
      // Kolkata is five and a half hours ahead, so this is open in the first 40 minutes of each hour of UTC.
      windows: random.pick([
        undefined,
        [{ schedule: '30 * * * *', duration: '40m', timeZone: 'Asia/Kolkata' }],
      ]),
    });
  }

  #applies({ nodeLabelSelector, streams }, stream, node) {
    const isSelected = !nodeLabelSelector || this.site.nodes.get(node).facts.labels[ZONE] === 'a';
    return isSelected && (!streams || streams[0] === '*' || streams.includes(stream));
  }

  #isStopped(stream, node) {
    const isOpen = this.site.now % HOUR < 40 * 60_000;
    return [...this.site.budgets.values()].some(
      (spec) => this.#applies(spec, stream, node) && (spec.paused || (spec.windows && !isOpen)),
    );
  }

  /** The entries of a node, stored or being written, that its agent has yet to finish, or else the controller to pass. */
  #unfinished(node, untilPassed = false) {
    const { site } = this;
    return site.all.flatMap((one) => {
      const [report] = one.states.get(node)?.status?.streams ?? [];
      const isDone = ({ bundle, attempt, watch }) =>
        !(untilPassed && report?.phase === 'Ready' && watch && !watch.result && !watch.notReadySince) &&
        report?.bundle === bundle &&
        report.attempt === attempt &&
        report.phase !== 'Applying';
      const entries = [one.entry(node), site.underWay.get(one)?.nodes.get(node)?.move?.entry];
      return entries.filter((entry) => entry?.slot && !isDone(entry));
    });
  }

  #checkBudget(stream, granted) {
    const { site } = this;
    const spec = site.budgets.get('shared');
    if (!spec?.maxUnavailable) return;
    const isOut = (name) => {
      const { ready, cordoned } = site.nodes.get(name);
      const isDelivered = site.all.some((one) => one.states.get(name)?.status?.streams[0]?.loadedHash);
      const isChanging = this.#unfinished(name, true).some((entry) => this.#applies(spec, entry.name, name));
      return isChanging || (isDelivered && (!ready || cordoned));
    };
    const own = [...site.nodes.keys()].filter((name) => this.#applies(spec, stream, name));
    const added = own.filter((name) => granted.includes(name) && !isOut(name));
    const count = own.filter(isOut).length + added.length;
    must(added.length === 0 || count <= spec.maxUnavailable, `with ${added}, ${count} nodes are unavailable`);
    if (added.length > 0 && count === spec.maxUnavailable) this.seen.atLimit++;
  }

  /** These fleets are small, so a tenth is one node. */
  #checkTenth(stream, begun) {
    const isBare = (name) =>
      ![...this.site.budgets.values()].some(
        (spec) => spec.maxUnavailable && this.#applies(spec, stream, name),
      );
    const isOut = (name) => this.#unfinished(name).some(({ clearance }) => clearance);
    const added = begun.filter(
      (name) =>
        isBare(name) && !isOut(name) && this.site.nodes.get(name).ready && !this.site.nodes.get(name).drained,
    );
    const out = [...this.site.nodes.keys()].filter((name) => isBare(name) && isOut(name));
    must(added.length === 0 || added.length + out.length === 1, `${added} and ${out} are drained at once`);
  }

  #checkOrder(plan, name) {
    const { site, seen } = this;
    const { dependsOn, rollout } = this.specs[plan.name];
    for (const other of (dependsOn ?? []).map((one) => site.streams.get(one))) {
      const wanted = other.targets.get('main').spec.config.files['app.conf'].content;
      const reported = other.bundles.get(other.states.get(name).status.streams[0].bundle);
      must(
        reported?.files[0].content.toString() === wanted,
        `${name} took ${plan.name} before ${other.stream}`,
      );
      seen.afterDependency++;
    }
    if (!rollout.waves) return;
    const zoneOf = (node) => site.nodes.get(node).facts.labels[ZONE];
    const isLate = (node) => plan.overdue.some((state) => state.name === node);
    const beside = [...site.nodes.keys()].filter((node) =>
      this.#unfinished(node).some(
        (entry) =>
          entry.name === plan.name &&
          !entry.slot.back &&
          !isLate(node) &&
          site.nodes.get(node).ready &&
          !entry.sentBack,
      ),
    );
    must(
      beside.every((node) => zoneOf(node) === zoneOf(name)),
      `${name} changed beside ${beside}, of another wave`,
    );
    seen.inWave++;
  }

  check(plan) {
    const { site, seen } = this;
    const [granted, begun] = [[], []];
    for (const [name, { move, state }] of plan.nodes) {
      const [entry, before] = [move?.entry, state.stored];
      if (entry?.missed?.drainBlockedBy && !before.missed) seen.drainsBlocked++;
      if (entry?.clearance?.grantedAt && !before.clearance?.grantedAt)
        this.wasDown[state.ready ? 'delete' : 'add'](name);
      if (!entry?.slot || entry.sentBack) continue;
      const isNew =
        !(before?.sentBack && entry.bundle === before.sentBack.from.bundle) &&
        (entry.bundle !== before?.bundle || entry.attempt !== before.attempt);
      const begins = entry.clearance && !before.clearance;
      if (!isNew && !begins) continue;
      // A change that has begun is finished.
      const hasBegun =
        !isNew && entry.restart?.how !== 'Alone' && state.report.writtenHash !== entry.previous.hash;
      const stopped = !hasBegun && this.#isStopped(plan.name, name);
      const text = plan.nodes.get(name).goal.rendered?.bundle.files[0].content.toString();
      if (entry.slot.back) {
        const isOld = entry.undo || !isNew;
        must(isOld || this.restored.has(text), `${name} was given the new ${text} as a way back`);
        if (stopped) seen.backDespiteStop++;
        continue;
      }
      must(!stopped, `${plan.name} began on ${name} during a freeze, or outside its window`);
      if (site.budgets.get('shared')?.windows) seen.inWindow++;
      if (begins) begun.push(name);
      if (isNew) granted.push(name);
      if (
        isNew &&
        state.ready &&
        !['suspect', 'reverted'].includes(state.progress) &&
        !plan.overdue.includes(state)
      )
        this.#checkOrder(plan, name);
    }
    this.#checkBudget(plan.name, granted);
    this.#checkTenth(plan.name, begun);
    for (const name of this.theirs)
      must(site.nodes.get(name).cordoned, `someone else's cordon of ${name} was lifted`);
  }

  /** The texts that a target has been put back to. */
  restored = new Set(['v1']);

  events() {
    const { site, random } = this;
    const text = () =>
      `v${++this.version} ${random.pick(['', 'drain', 'drain', 'reboot', 'drain reboot'])} ${random.pick(['', '', '', 'bad', 'kills', 'bad unchecked'])}`;
    const cordon = (name) => {
      if (site.nodes.get(name).cordoned && !this.theirs.has(name)) return;
      const lifts = this.theirs.delete(name);
      if (!lifts) this.theirs.add(name);
      site.patchObject(name, { spec: { unschedulable: lifts ? null : true } });
    };
    return [
      ...Array(4).fill(() => this.stream().release(text())),
      () => site.all.forEach((one) => one.release(text())),
      () => this.stream().release('v1'),
      () => this.stream().edit('main', {}, { [RETRY_ANNOTATION]: String(++this.version) }),
      () => this.stream().restart(random.pick([undefined, [this.node()]]), random.pick([undefined, 'true'])),
      () => this.setBudget(),
      () =>
        site.budgets.delete('freeze') ||
        (random.chance(0.6) && site.budgets.set('freeze', { streams: ['*'], paused: true })),
      () => cordon(this.node()),
      () => site.blocked[random.pick(['add', 'delete'])](this.node()),
      () => site.setReady(this.node(), random.chance(0.6)),
      () => site.nodes.size < 6 && site.addNode(`n${++this.version}x`, random.pick(['a', 'b'])),
      ...Array(2).fill(() => {
        if ([...site.nodes.values()].some(({ drained }) => drained)) this.seen.killsInDrain++;
        site.killController(() => random.chance(0.5));
      }),
      ...Array(4).fill(() => {
        for (const one of site.all) site.end(one);
        site.now += random.pick([2000, 35_000, 200_000, 400_000, 1_300_000]);
      }),
    ];
  }

  turmoil() {
    const { site, random } = this;
    const events = this.events();
    for (let steps = random.int(20, 70); steps > 0; steps--) {
      if (random.chance(0.35)) random.pick(events)();
      for (const one of site.all) {
        if (random.chance(0.7)) site.begin(one);
        if (random.chance(0.7)) site.end(one);
      }
      for (const name of site.nodes.keys()) {
        if (random.chance(0.8)) site.tend(name);
        if (random.chance(0.8)) site.step(name);
        if (random.chance(0.4)) site.notice(name);
      }
    }
  }

  /** With no window ever open, no budget left and a freeze, each halted release still leaves the nodes. */
  rollBack() {
    const { site, random } = this;
    const paused = random.chance(0.5);
    site.blocked.clear();
    site.budgets.delete('freeze');
    site.budgets.set('stop', {
      streams: ['*'],
      maxUnavailable: 1,
      paused,
      windows: [{ schedule: '0 0 1 12 *', duration: '1s' }],
    });
    const plans = site.rest(2 * HOUR);
    for (const one of site.all) {
      if (!one.record('main').halt) continue;
      const halted = one.targets.get('main').spec.config.files['app.conf'].content;
      for (const [name, { content }] of one.agents) {
        const { gate, state } = plans[one.stream].nodes.get(name);
        const mayStay =
          state.progress === 'reverted' || (paused && state.ready && state.entry.missed?.frozen);
        must(
          content !== halted || mayStay,
          `${name} was left on the halted ${halted} of ${one.stream}: ${gate?.message}`,
        );
      }
    }
    site.budgets.delete('stop');
  }

  converge() {
    const { site, seen } = this;
    const isAtRest = () =>
      site.all.every((one) => one.count(`${one.stream} final drain`) === site.nodes.size);
    for (const name of site.nodes.keys()) site.setReady(name, true);
    // One cordon of someone else's may stay, where the budget has room beside it.
    const mayStay = site.budgets.get('shared').maxUnavailable === 1 ? 0 : 1;
    for (const name of [...this.theirs].slice(mayStay)) {
      this.theirs.delete(name);
      site.patchObject(name, { spec: { unschedulable: null } });
    }
    for (const one of site.all) one.release(`${one.stream} final drain`);
    const plans = site.rest(48 * HOUR, { isDone: isAtRest });
    const waits = Object.values(plans).flatMap(({ name, nodes }) =>
      [...nodes].map(
        ([node, { gate, state }]) => `${name} on ${node} is ${state.progress}: ${gate?.message}`,
      ),
    );
    must(isAtRest(), `it didn't converge: ${waits.join('; ')}`);
    site.rest(48 * HOUR, {
      isDone: () => site.all.every((one) => (restartProgressOf(one.plan()) ?? { end: 'done' }).end),
    });
    for (const one of site.all) {
      const { end = '', message } = restartProgressOf(one.plan()) ?? { end: 'done' };
      must(end === 'done', `the restart of ${one.stream} didn't end: ${message}`);
    }
    for (const [name, { metadata, spec }] of site.objects) {
      must((spec.unschedulable === true) === this.theirs.has(name), `the cordon of ${name} isn't as it was`);
      const before = JSON.stringify(name === 'n01' ? { [KEEP]: 'false' } : {});
      must(JSON.stringify(metadata.annotations) === before, `the annotations of ${name} aren't as they were`);
    }
    seen.othersCordonKept += this.theirs.size;
  }

  play() {
    this.turmoil();
    this.rollBack();
    this.converge();
  }
}
