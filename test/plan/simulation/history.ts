/** One random history of a stream: edits and faults at random, and then calm, in which every node must converge. */
import { RETRY_ANNOTATION } from '../../../src/api/names.ts';
import { wonBy } from '../../../src/desired/desired.ts';
import { Memo } from '../../../src/desired/memo.ts';
import { seededRandom } from '../../support/random.ts';
import { files, World } from '../world.ts';
import { Invariants, must } from './invariants.ts';

const PLACES = { global: {}, a: { nodeLabelSelector: 'pool=a' }, b: { nodeLabelSelector: 'pool=b' } };

export class History {
  world = new World();
  version = 0;
  /** The name that the target of each place has now. */
  names = { global: 'global', a: 'a', b: 'b' };

  /** Only the agents know where these nodes' files came from, so kcc leaves them if no target selects the node. */
  unrecorded = new Set();

  constructor(seed, seen) {
    this.random = seededRandom(seed);
    const { world, random } = this;
    this.rollout = {
      maxUnavailable: random.pick([1, 2, 3, '30%']),
      failureThreshold: random.pick([1, 1, 2]),
      autoRollback: random.chance(0.85),
      minReady: random.pick([undefined, undefined, '20s']),
      verify: random.pick([undefined, undefined, [{ pod: {}, timeout: '30s' }]]),
    };
    this.onChange = random.pick([undefined, [{ systemd: { unit: 'app' } }]]);
    this.perNode = random.chance(0.3);
    this.invariants = new Invariants(world, this.rollout, seen);
    for (let i = random.pick([3, 3, 4, 4, 5, 7]); i > 0; i--) this.join();
    world.now += 2000;
    world.hasKubelets = random.chance(0.5);
    world.fails = (content, node) => content.includes('bad') || content.includes(`breaks ${node} `);
    world.kills = (content, node) => content.includes('deadly') || content.includes(`kills ${node} `);
    world.onMove = (node, plan) => {
      const { missed, previous } = node.move.entry ?? {};
      if (missed && previous.bundle && !previous.source) this.unrecorded.add(node.state.name);
      this.invariants.move(node, plan);
    };
    for (const name of ['global', 'a'])
      world.edit(name, { ...PLACES[name], config: this.files(`${name} 0`) });
    if (random.chance(0.8)) this.rest();
    world.now += 2000;
    world.onRestart = (...facts) => this.invariants.restart(...facts);
    this.setStream();
  }

  node = () => this.random.pick([...this.world.nodes.keys()]);
  place = () => this.random.pick(Object.keys(PLACES));
  labels = () => ({ pool: this.random.pick(['a', 'b', 'c']) });
  join = () => this.world.addNode(`n${++this.version}`, this.labels());
  files = (text) => (this.perNode ? files(`${text} on \${{ node.name }}`, { template: true }) : files(text));

  setStream(more = {}) {
    this.world.setStream({ onChange: this.onChange, rollout: { ...this.rollout, ...more } });
  }

  config() {
    const flaws = ['bad', `breaks ${this.node()} `, 'deadly', `kills ${this.node()} `, 'no pods'];
    const flaw = this.random.pick(['', '', '', ...flaws]);
    return this.files(`v${this.random.chance(0.2) ? 0 : ++this.version} ${flaw}`);
  }

  edit(spec, annotations = {}) {
    const place = this.place();
    const created = this.world.targets.has(this.names[place]) ? {} : { config: this.config() };
    this.world.edit(this.names[place], { ...PLACES[place], ...created, ...spec }, annotations);
  }

  rename() {
    const place = this.place();
    const { spec } = this.world.targets.get(this.names[place]) ?? {};
    this.world.targets.delete(this.names[place]);
    this.names[place] = `${place}${++this.version}`;
    if (spec) this.world.edit(this.names[place], spec);
  }

  registerAgain(name) {
    this.world.registerAgain(name);
    this.unrecorded.add(name);
  }

  userEvents() {
    const { world, random } = this;
    const rollingUpdate = () => ({ canary: random.pick([0, 1, 2, '50%', undefined]) });
    const policy = (node) => ({
      targetNodes: { nodeNames: [node] },
      overriders: {
        plaintext: [{ path: '/files/app.conf/mode', operator: 'add', value: random.pick(['0600', '0640']) }],
      },
    });
    return [
      ...Array(5).fill(() => this.edit({ config: this.config() })),
      () => this.edit({ updateStrategy: { rollingUpdate: rollingUpdate() }, config: this.config() }),
      () => this.edit({ paused: random.chance(0.5) }),
      () => this.edit({ nodeLabelSelector: random.pick(['pool', 'pool in (', 'pool in (a,c)']) }),
      () => this.edit({}, { [RETRY_ANNOTATION]: String(++this.version) }),
      () => this.rename(),
      () => world.targets.delete(random.pick([this.names[this.place()], 'debug'])),
      () =>
        world.edit('debug', {
          ephemeralSelector: { nodeNames: [this.node(), this.node()], lastDuration: '1m' },
          config: this.config(),
        }),
      () => world.setPolicy(random.pick(['one', 'two']), policy(random.pick([this.node(), 'no-such-node']))),
      () => world.policies.delete(random.pick(['one', 'two'])),
      () => this.setStream({ paused: random.chance(0.3) }),
    ];
  }

  fleetEvents() {
    const { world, random } = this;
    return [
      () => world.label(this.node(), this.labels()),
      () => world.setReady(this.node(), random.chance(0.5)),
      () => void (world.agents.get(this.node()).alive = random.chance(0.4)),
      () => void (world.agents.get(this.node()).diskFull = random.chance(0.5)),
      () => this.join(),
      () => world.nodes.size > 2 && world.deleteNode(this.node()),
      () => this.registerAgain(this.node()),
      () => void (world.memo = new Memo()),
      ...Array(5).fill(
        () => void (world.now += random.pick([1000, 12_000, 35_000, 35_000, 200_000, 700_000])),
      ),
    ];
  }

  #differFrom = (nodes) => [...this.world.nodes.values()].some((node, i) => node !== nodes[i]);

  turmoil() {
    const { world, random } = this;
    const events = [...this.userEvents(), ...this.fleetEvents()];
    const pace = random.pick([0.3, 0.7]);
    /** The count of writes at the last plan, if nothing has happened since. Another plan would then be the same. */
    let planned;
    for (let steps = random.int(5, 40); steps > 0; steps--) {
      const nodes = [...world.nodes.values()];
      const happens = random.chance(pace);
      if (happens) random.pick(events)();
      for (const name of world.nodes.keys()) {
        if (random.chance(0.6)) world.step(name);
        // Kubernetes notices late what a change has done to a Node.
        if (random.chance(0.3)) world.notice(name);
      }
      if (happens || this.#differFrom(nodes)) planned = undefined;
      if (planned === world.writes || random.chance(0.4)) continue;
      const [killed, stale] = [random.chance(0.1), random.chance(0.3)];
      planned = killed || stale ? undefined : world.writes;
      this.invariants.plan(world.reconcile({ stale, lands: () => !killed || random.chance(0.5) }));
    }
  }

  /** Lets time go by until nothing more is due, or `ms` have passed. */
  rest(ms = Infinity) {
    const { world } = this;
    const end = world.now + ms;
    for (let wakes = 0; wakes < 300; wakes++) {
      const plan = world.settle({ agentSteps: 2 });
      const before = [...world.nodes.values()];
      world.noticeAll();
      if (this.#differFrom(before)) continue;
      if (plan.wakeAt === Infinity || plan.wakeAt > end) return plan;
      world.now = plan.wakeAt;
    }
    throw new Error("it doesn't come to rest");
  }

  /** The nodes that don't have the final text of the target that should win them. */
  #unconverged() {
    const { world, names } = this;
    return [...world.nodes.keys()].filter((name) => {
      const winner = [names[world.nodes.get(name).facts.labels.pool], names.global].find((one) =>
        world.targets.has(one),
      );
      const { content } = world.agents.get(name);
      if (winner) return !content?.startsWith(`${winner} final`);
      return content !== undefined && (world.entry(name) || !this.unrecorded.has(name));
    });
  }

  converge() {
    const { world, random } = this;
    this.setStream();
    for (const [name, agent] of world.agents) {
      Object.assign(agent, { alive: true, diskFull: false });
      world.setReady(name, true);
    }
    world.targets.delete('debug');
    const calm = this.rest();
    this.invariants.atRest(calm);

    // A last rollout with all its waits and tests takes many plans, so most histories end with a quick one.
    if (random.chance(0.75)) this.setStream({ minReady: '0s', verify: undefined });
    for (const [place, name] of Object.entries(this.names)) {
      const spec = {
        nodeLabelSelector: undefined,
        ...PLACES[place],
        paused: false,
        updateStrategy: undefined,
      };
      if (world.targets.has(name)) world.edit(name, { ...spec, config: this.files(`${name} final`) });
    }
    // A node that has failed may have other files than its entry says. Then it can't give its slot back.
    const stuck = this.node();
    const { ready, progress } = calm.nodes.get(stuck).state;
    const isWell = ready && progress === 'loaded';
    if (random.chance(0.3) && (isWell || this.rollout.maxUnavailable === 3)) {
      world.agents.get(stuck).diskFull = true;
      this.rest(3_600_000);
      const behind = this.#unconverged().filter((name) => name !== stuck && world.nodes.get(name).ready);
      must(behind.length === 0, `${behind} waited for the full disk of ${stuck}`);
      world.agents.get(stuck).diskFull = false;
    }
    const last = this.rest();
    const behind = this.#unconverged();
    must(behind.length === 0, `${behind} didn't converge`);
    const isStable = (target) => target.serving.current === target.serving.stable;
    must(
      last.targets.every((target) => wonBy(last, target).length === 0 || isStable(target)),
      'a release is not stable',
    );
    must(world.records.size === world.targets.size, 'a record was left behind');

    const { writes } = world;
    if (random.chance(0.3)) world.memo = new Memo();
    world.pass(3_600_000);
    must(world.writes === writes, 'a new controller wrote to a settled fleet');
  }

  play() {
    this.turmoil();
    this.converge();
  }
}
