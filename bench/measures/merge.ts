/** Merging three keys into a file of 1 MiB, beside one parse of that file and beside a file of an eighth the size. */
import { parse as parseJson } from 'lossless-json';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import type { EditFormat } from '../../src/edit/editor.ts';
import { EDITORS } from '../../src/edit/editors.ts';
import { inTurns, median, timed } from '../rig/timing.ts';
import type { Outcome, Row } from '../row.ts';

const MIB = 2 ** 20;

interface Case {
  title: string;
  format: EditFormat;
  /** The file is as many of these as fit. */
  part: (i: number) => string;
  wrap?: (parts: string) => string;
  /** It changes a key, adds one to a map, and adds one at the end. */
  fragment: string;
  parser: { title: string; parse: (text: string) => unknown };
}

const ownReader = (format: EditFormat): Case['parser'] => ({
  title: "kcc's read of it",
  parse: (text) => EDITORS[format].read(text),
});

const CASES: Case[] = [
  {
    title: 'TOML',
    format: 'toml',
    part: (i) =>
      `# Runtime ${i}\n[plugins."io.containerd.cri".runtimes.r${i}]\n  type = "io.containerd.runc.v2"\n  limit = ${i}\n  annotations = ["a", "b"]\n\n`,
    fragment: '[plugins."io.containerd.cri".runtimes]\nr7 = { limit = 1, cgroup = true }\nnew.type = "x"\n',
    parser: { title: 'one parse by smol-toml', parse: parseToml },
  },
  {
    title: 'YAML',
    format: 'yaml',
    part: (i) =>
      `  # Runtime ${i}\n  r${i}:\n    type: io.containerd.runc.v2\n    limit: ${i}\n    annotations: [a, b]\n`,
    wrap: (parts) => `runtimes:\n${parts}`,
    fragment: 'runtimes:\n  r7: {limit: 1, cgroup: true}\n  new: {type: x}\n',
    // Its check for repeated keys takes quadratic time, which would flatter the ratio.
    parser: {
      title: 'one parse by yaml',
      parse: (text) => parseYaml(text, { uniqueKeys: false }) as unknown,
    },
  },
  {
    title: 'JSON',
    format: 'json',
    part: (i) =>
      `    "r${i}": {\n      "type": "io.containerd.runc.v2",\n      "limit": ${i},\n      "annotations": ["a", "b"]\n    },\n`,
    wrap: (parts) => `{\n  "runtimes": {\n${parts}    "last": {}\n  }\n}\n`,
    fragment: '{"runtimes": {"r7": {"limit": 1, "cgroup": true}, "new": {"type": "x"}}}',
    parser: { title: 'one parse by lossless-json', parse: parseJson },
  },
  {
    title: 'INI',
    format: 'ini',
    part: (i) =>
      `# Runtime ${i}\n[r${i}]\nType=io.containerd.runc.v2\nLimit=${i}\nAnnotation=a\nAnnotation=b\n\n`,
    fragment: '[r7]\nLimit=1\nCgroup=true\n[new]\nType=x\n',
    parser: ownReader('ini'),
  },
  {
    title: 'key-value text',
    format: 'keyvalue',
    part: (i) => `# Interface ${i}\nnet.ipv4.conf.eth${i}.rp_filter = 2\n`,
    fragment: 'net.ipv4.conf.eth7.rp_filter=1\nvm.swappiness=1\nfs.file-max=9\n',
    parser: ownReader('keyvalue'),
  },
  {
    title: 'env text',
    format: 'env',
    part: (i) => `# Service ${i}\nexport ARGS_${i}="--limit=${i} --verbose"\n`,
    fragment: 'ARGS_7=x\nA=1\nB=2\n',
    parser: ownReader('env'),
  },
];

function fileOf({ part, wrap = (parts) => parts }: Case, size: number): string {
  let parts = '';
  for (let i = 0; parts.length < size; i++) parts += part(i);
  return Buffer.from(wrap(parts)).toString();
}

async function rowsOf(subject: Case): Promise<Row[]> {
  const [large, small] = [fileOf(subject, MIB), fileOf(subject, MIB / 8)];
  function merge(text: string): void {
    const merged = EDITORS[subject.format].merge(text, { text: subject.fragment });
    if (!merged.ok || merged.value.changed.length !== 3) throw new Error(`${subject.title} didn't merge`);
  }
  const mergeLarge = (): Promise<number> => timed(() => merge(large));
  const rounds = { rounds: 5 };
  const [merges, parses] = await inTurns(rounds, mergeLarge, () => timed(() => subject.parser.parse(large)));
  const [wholes, eighths] = await inTurns(rounds, mergeLarge, () =>
    timed(() => Array.from({ length: 8 }, () => merge(small))),
  );
  const row = (figures: number[], title: string, baselines: number[], ratio: number): Row => ({
    title: `Merging into 1 MiB of ${subject.title}`,
    unit: 'ms',
    figure: median(figures),
    baseline: { title, value: median(baselines) },
    goal: { ratio },
  });
  return [row(merges, subject.parser.title, parses, 5), row(wholes, '8 files of 128 KiB', eighths, 2)];
}

export async function measure(): Promise<Outcome> {
  const rows: Row[] = [];
  for (const subject of CASES) rows.push(...(await rowsOf(subject)));
  const notes = [
    "For INI, key-value and env text there is no library to compare with. kcc's read runs both of its parsers.",
  ];
  return { rows, notes };
}
