/** Random histories of one stream. KCC_HISTORIES sets how many, and KCC_SEED the first seed. */
import { expect, it } from 'vitest';
import { RETRY_ANNOTATION } from '../../src/api/names.ts';
import { wonBy } from '../../src/desired/desired.ts';
import { Memo } from '../../src/desired/memo.ts';
import { planStream } from '../../src/plan/plan.ts';
import { seededRandom } from '../support/random.ts';
import { files, STREAM, World } from './world.ts';

const HISTORIES = Number(process.env.KCC_HISTORIES ?? 2000);
const FIRST_SEED = Number(process.env.KCC_SEED ?? 1);
const STEPS = 50;
const PLACES = { global: {}, a: { nodeLabelSelector: 'pool=a' }, b: { nodeLabelSelector: 'pool=b' } };

function must(condition, message) {
  if (!condition) throw new Error(message);
}

/** Counted from the API's objects, with none of the planner's code. */
function inFlight(world) {
  return [...world.states.values()].flatMap(
    ({
      spec: {
        streams: [entry],
      },
      status,
    }) => {
      const report = status?.streams[0];
      const answered = report && report.bundle === entry?.bundle && report.attempt === entry?.attempt;
      return entry?.slot && !(answered && report.phase !== 'Applying') ? [entry] : [];
    },
  );
}

class History {
  world = new World();
  version = 0;
  seen;
  stable = new Set();

  constructor(seed, seen) {
    this.random = seededRandom(seed);
    this.seen = seen;
    const { world, random } = this;
    this.maxUnavailable = random.pick([1, 2, 3, '30%']);
    this.rollout = {
      maxUnavailable: this.maxUnavailable,
      failureThreshold: random.pick([1, 1, 2]),
      autoRollback: random.chance(0.85),
    };
    world.setStream({ rollout: this.rollout });
    for (let i = random.int(3, 8); i > 0; i--) this.join();
    world.now += 2000;
    world.fails = (content, node) => content.includes('bad') || content.includes(`breaks ${node} `);
    world.onMove = (node, plan) => this.checkMove(node, plan);
    for (const name of ['global', 'a']) world.edit(name, { ...PLACES[name], config: files(`${name} 0`) });
    if (random.chance(0.8)) world.settle();
  }

  node = () => this.random.pick([...this.world.nodes.keys()]);
  target = () => this.random.pick(Object.keys(PLACES));
  labels = () => ({ pool: this.random.pick(['a', 'b', 'c']) });
  join = () => this.world.addNode(`n${++this.version}`, this.labels());

  config() {
    const flaw = this.random.pick(['', '', 'bad', `breaks ${this.node()} `, `breaks ${this.node()} `]);
    return files(`v${this.random.chance(0.2) ? 0 : ++this.version} ${flaw}`);
  }

  edit(spec, annotations = {}) {
    const name = this.target();
    const created = this.world.targets.has(name) ? {} : { config: this.config() };
    this.world.edit(name, { ...PLACES[name], ...created, ...spec }, annotations);
  }

  events() {
    const { world, random } = this;
    const rollingUpdate = () => ({ canary: random.pick([0, 1, 2, '50%', undefined]) });
    const plaintext = () => [
      { path: '/files/app.conf/mode', operator: 'add', value: random.pick(['0600', '0640']) },
    ];
    return [
      ...Array(4).fill(() => this.edit({ config: this.config() })),
      () => this.edit({ updateStrategy: { rollingUpdate: rollingUpdate() }, config: this.config() }),
      () => this.edit({ paused: random.chance(0.5) }),
      () => this.edit({ nodeLabelSelector: random.pick(['pool', 'pool in (']) }),
      () => this.edit({}, { [RETRY_ANNOTATION]: String(++this.version) }),
      () => world.targets.delete(random.pick([this.target(), 'debug'])),
      () =>
        world.edit('debug', {
          ephemeralSelector: { nodeNames: [this.node(), this.node()], lastDuration: '1m' },
          config: this.config(),
        }),
      () =>
        world.setPolicy('mode', {
          targetNodes: { nodeNames: [this.node()] },
          overriders: { plaintext: plaintext() },
        }),
      () => world.setStream({ rollout: { ...this.rollout, paused: random.chance(0.3) } }),
      () => world.label(this.node(), this.labels()),
      () => world.setReady(this.node(), random.chance(0.5)),
      () => void (world.agents.get(this.node()).alive = random.chance(0.4)),
      () => this.join(),
      () => world.nodes.size > 2 && world.deleteNode(this.node()),
      () => void (world.memo = new Memo()),
      ...Array(2).fill(() => void (world.now += random.pick([1000, 12_000, 35_000, 200_000, 700_000]))),
    ];
  }

  checkBudget({ state, move: { entry }, node }) {
    const { world, maxUnavailable } = this;
    if (!entry?.slot) {
      const joins = !state.entry && !state.report && world.now - node.createdAt < 3_600_000;
      const free =
        !entry ||
        entry.missed ||
        entry.bundle === state.entry?.bundle ||
        entry.bundle === state.report?.bundle;
      return must(free || joins, `${state.name} moved without a slot`);
    }
    if (state.entry?.slot && !['loaded', 'reverted'].includes(state.progress)) return;
    if (entry.bundle === state.entry?.bundle && entry.attempt === state.entry?.attempt) return;
    const limit =
      typeof maxUnavailable === 'number' ? maxUnavailable : Math.max(1, Math.floor(world.nodes.size * 0.3));
    const peers = inFlight(world).filter(({ slot }) => slot.ephemeral === entry.slot.ephemeral);
    must(peers.length <= limit, `${peers.length} nodes hold a slot, and the budget is ${limit}`);
    this.seen.grants++;
  }

  checkMove(node, plan) {
    this.checkBudget(node);
    const {
      state,
      move: { entry },
    } = node;
    if (entry?.missed && !state.entry?.missed) this.seen.takenBack++;
    if (
      !entry?.source ||
      entry.missed ||
      entry.bundle === state.entry?.bundle ||
      entry.bundle === state.report?.bundle
    )
      return;
    const target = plan.targets.find(({ uid }) => uid === entry.source.uid);
    const record = target && this.world.record(target.ref.name);
    if (node.goal.kind === 'previous') return void this.seen.rollbacks++;
    must(!record.halt || entry.release !== record.current.id, `a halted release spread to ${state.name}`);

    const { configHash } = entry.source;
    const { paused, updateStrategy } = record.lastValid.spec;
    const canary = paused ? 0 : updateStrategy?.rollingUpdate.canary;
    const had = state.entry?.source?.uid === target.uid && state.entry.source.configHash === configHash;
    if (canary === undefined || had || configHash === record.stable?.configHash) return;
    const holds = ({ state: { name } }) =>
      this.world.entry(name)?.source?.uid === target.uid &&
      this.world.entry(name).source.configHash === configHash;
    const cutoff = canary === '50%' ? Math.floor(wonBy(plan, target).length / 2) : canary;
    must(
      node.winner === target && wonBy(plan, target).filter(holds).length <= cutoff,
      `the canary grew to ${state.name}`,
    );
    this.seen.canaries++;
  }

  checkRecords(plan) {
    for (const { record, serving } of plan.targets) {
      if (!serving) continue;
      must(!record.halt || record.current.id !== record.stable?.id, 'a stable release halted');
      if (record.halt) this.seen.halts++;
    }
    for (const { goal, winner } of plan.nodes.values()) {
      const stable = winner && winner.serving.current === winner.serving.stable;
      must(!stable || goal.kind !== 'previous', 'a stable release rolled back');
    }
  }

  run() {
    const { world, random } = this;
    const events = this.events();
    const turmoil = random.pick([0.15, 0.5]);
    for (let step = 0; step < STEPS; step++) {
      if (random.chance(turmoil)) random.pick(events)();
      for (const name of world.nodes.keys()) if (random.chance(0.6)) world.step(name);
      const killed = random.chance(0.1);
      if (random.chance(0.6))
        this.checkRecords(
          world.reconcile({ stale: random.chance(0.3), lands: () => !killed || random.chance(0.5) }),
        );
    }
  }

  converge() {
    const { world } = this;
    world.setStream({ rollout: this.rollout });
    for (const name of world.nodes.keys()) {
      world.agents.get(name).alive = true;
      world.setReady(name, true);
    }
    world.targets.delete('debug');
    for (const name of world.targets.keys()) {
      const spec = {
        nodeLabelSelector: undefined,
        ...PLACES[name],
        paused: false,
        updateStrategy: undefined,
      };
      world.edit(name, { ...spec, config: files(`${name} final`) });
    }
    world.settle();
    const last = world.pass(11_000);
    const end = planStream({ ...world.snapshot(), history: undefined }, STREAM, world.now);
    for (const [name, { goal }] of end.nodes) {
      must(world.agents.get(name).loaded === goal.rendered?.bundle.hash, `${name} didn't converge`);
    }
    must(
      last.targets.every(
        (one) => wonBy(last, one).length === 0 || one.serving.current === one.serving.stable,
      ),
      'a release is not stable',
    );
    must(world.records.size === world.targets.size, 'a record was left behind');

    const { writes } = world;
    world.memo = new Memo();
    world.pass(3_600_000);
    must(world.writes === writes, 'a new controller wrote to a settled fleet');
  }
}

it(
  'keeps the budget, the canary and the halt through random histories, and converges',
  { timeout: HISTORIES * 250 + 10_000 },
  () => {
    const seen = { grants: 0, canaries: 0, halts: 0, rollbacks: 0, takenBack: 0 };
    for (let seed = FIRST_SEED; seed < FIRST_SEED + HISTORIES; seed++) {
      try {
        const history = new History(seed, seen);
        history.run();
        history.converge();
      } catch (cause) {
        throw new Error(`KCC_SEED=${seed} KCC_HISTORIES=1: ${cause.message}`, { cause });
      }
    }
    // The checks above say nothing unless the histories reach what they guard.
    for (const [what, count] of Object.entries(seen))
      expect(count, what).toBeGreaterThanOrEqual(Math.floor(HISTORIES / 100));
  },
);
