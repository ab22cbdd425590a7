/** Files in the shapes that nodes really have, with the exact bytes that a merge gives. */
import { describe, expect, it } from 'vitest';
import { loadBlockMerger, loadEditor, type EditFormat, type Fragment } from '../../src/edit/editor.ts';
import { EDITORS } from '../../src/edit/editors.ts';
import { toJson } from '../../src/edit/value.ts';
import { errorOf, must } from './outcome.ts';

/** The file is written as a diff: `-` starts a line that goes, `+` one that comes, and a space one that stays. */
function sides(diff: string): [string, string] {
  const lines = diff.split('\n').slice(1, -1);
  const side = (other: string) =>
    lines.flatMap((line) => (line[0] === other ? [] : `${line.slice(1)}\n`)).join('');
  return [side('+'), side('-')];
}

function merges(format: EditFormat, title: string, given: string | Fragment, diff: string): void {
  it(`${format}: ${title}`, async () => {
    const editor = await loadEditor(format);
    const fragment = typeof given === 'string' ? { text: given } : given;
    const [before, after] = sides(diff);
    const { text, undo } = must(editor.merge(before, fragment));
    expect(text).toBe(after);
    expect(must(editor.merge(after, fragment, undo))).toMatchObject({ text: after, changed: [] });
    expect(must(editor.undo(after, undo)).text).toBe(before);
    const note = format === 'json' ? '// note\n' : '# note\n';
    expect(must(editor.undo(note + after, undo)).text).toBe(note + before);
  });
}

merges(
  'toml',
  "NVIDIA's rewrite of containerd's config gets tables with headers, in its own indentation",
  {
    text: `imports = ["/b"]\n[plugins.cri]\nregistry = { config_path = "/certs.d" }\nruntimes.nvidia.options.SystemdCgroup = true`,
    append: [['imports']],
    remove: [['plugins', 'cri', 'mirrors']],
  },
  `
-imports = ["/a"]
+imports = ["/a", "/b"]
 version = 2
 
 [plugins]
 
   [plugins.cri]
-
-    [plugins.cri.mirrors]
-      "docker.io" = "x"
 
     [plugins.cri.runtimes]
 
       [plugins.cri.runtimes.nvidia]
 
         [plugins.cri.runtimes.nvidia.options]
           BinaryName = "/usr/bin/nvidia-container-runtime"
+          SystemdCgroup = true
+
+    [plugins.cri.registry]
+      config_path = "/certs.d"
 
 # Timeouts
 [timeouts]
`,
);

merges(
  'toml',
  'dotted keys, inline tables and arrays of tables keep their style',
  {
    text: 'a.c = 2\nb.y = 2\nlist = ["z"]\ntop = 1\n[[host]]\nname = "two"\n[implied]\nkey = 1',
    append: [['host'], ['list']],
  },
  `
 a.b = 1
+a.c = 2
-b = { x = 1 } # why
+b = { x = 1, y = 2 } # why
 list = [
   "x", # first
+  "z",
 ]
+top = 1
 
 [[host]]
 name = "one"
 [host.tls]
 on = true
+
+[[host]]
+name = "two"
+
+[implied]
+key = 1
 
 [implied.below]
`,
);

merges(
  'toml',
  'literals stay as they were typed, and a float stays a float',
  "ratio = 2\nsame = 1\nf = 1.0\nmode = 0o644\nbig = 9_223_372_036_854_775_807\nday = 1979-05-27 07:32:00Z\npath = 'C:\\x'\nnone = nan",
  `
-ratio = 0.5
+ratio = 2.0
 same = 1.0
+f = 1.0
+mode = 0o644
+big = 9_223_372_036_854_775_807
+day = 1979-05-27 07:32:00Z
+path = 'C:\\x'
+none = nan
`,
);

merges(
  'yaml',
  "kubeadm's kubelet config keeps its lists flush with their keys",
  {
    text: 'clusterDNS: [10.0.0.11]\nmaxPods: 250\nlogging: {verbosity: 2}\nevictionHard: {memory.available: 100Mi}\ntlsCipherSuites: [A]\nfeatureGates: {B: true}',
    append: [['clusterDNS']],
    remove: [['authentication', 'webhook']],
  },
  `
 apiVersion: kubelet.config.k8s.io/v1beta1
 authentication:
   anonymous:
     enabled: false
-  webhook:
-    cacheTTL: 0s
 clusterDNS:
 - 10.96.0.10
+- 10.0.0.11
-logging: {}
-featureGates: # none yet
-maxPods:   110  # the default
+logging:
+  verbosity: 2
+featureGates: # none yet
+  B: true
+maxPods:   250  # the default
 mode: 0644
+evictionHard:
+  memory.available: 100Mi
+tlsCipherSuites:
+- A
`,
);

merges(
  'yaml',
  'flow maps, block scalars and literals',
  'gates: {B: no, C: "a, b"}\nwide: {y: 2}\nca: |\n  new\n  lines\nmode: 0644\nf: 1.0\nday: 2026-01-02\nbig: 18446744073709551615',
  `
-gates: {A: true, B: true}
+gates: {A: true, B: no, C: "a, b"}
 wide: {
-  x: 1
+  x: 1,
+  "y": 2
 }
-ca: >- # rotated yearly
-  old
+ca: | # rotated yearly
+  new
+  lines
 script: |+
   # not a comment
   }
 
+mode: 0644
+f: 1.0
+day: 2026-01-02
+big: 18446744073709551615
`,
);

merges(
  'yaml',
  'a key beneath an alias or a merge key changes there alone',
  'merged: {a: 2}\nalias: {b: 3}',
  `
 base: &base
   a: 1
 merged:
   <<: *base
+  a: 2
-alias: *base
+alias:
+  a: 1
+  b: 3
`,
);

merges(
  'yaml',
  "of several documents, the one with the fragment's kind changes",
  'kind: KubeletConfiguration\nmaxPods: 9',
  `
 ---
 kind: InitConfiguration
 ---
 kind: KubeletConfiguration
+maxPods: 9
 ...
 ---
 kind: KubeProxyConfiguration
 ---
`,
);

merges(
  'json',
  "Docker's daemon.json",
  {
    text: '{"registry-mirrors": ["b"], "log-opts": {"max-file": "3"}, "runtimes": {"nvidia": {"args": []}}, "f": 1.0, "big": 9223372036854775807}',
    append: [['registry-mirrors']],
    remove: [['debug']],
  },
  `
 {
-    "debug": true,
-    "registry-mirrors": ["a"],
+    "registry-mirrors": ["a", "b"],
     "log-opts": {
-        "max-size": "100m" // enough
+        "max-size": "100m", // enough
+        "max-file": "3"
     },
-    "runtimes": {}
+    "runtimes": {
+        "nvidia": {
+            "args": []
+        }
+    },
+    "f": 1.0,
+    "big": 9223372036854775807
 }
`,
);

merges(
  'json',
  'a file on one line stays on one line',
  '{"a": {"b": [1, 2]}}',
  `
-{"z":1}
+{"z":1,"a":{"b":[1,2]}}
`,
);

merges(
  'ini',
  'a unit with continued lines and a repeated section',
  {
    text: '[Service]\nExecStart=\nExecStart=/bin/new\nEnvironment=C=3\nNice=5\n[Install]\nWantedBy=a.target',
    append: [['Service', 'Environment']],
  },
  `
 [Service]
 Environment=A=1
-ExecStart=/bin/old \\
-# a comment within
-    --flag
+ExecStart=
+ExecStart=/bin/new
 
 [Unit]
 Description=x \\
   y
 [Service]
 Environment=B=2
+Environment=C=3
+Nice=5
 ; the end
+
+[Install]
+WantedBy=a.target
`,
);

merges(
  'keyvalue',
  'the last of a repeated key changes, and all go',
  {
    text: 'vm.swappiness=1\nnet.ipv4.tcp_rmem=1 2 3',
    remove: [['kernel', 'panic']],
  },
  `
 ; defaults
-kernel.panic = 1
 vm.swappiness = 60
 -net.ipv4.conf.all.rp_filter
-vm.swappiness = 30
-kernel.panic = 2
+vm.swappiness = 1
+net.ipv4.tcp_rmem = 1 2 3
`,
);

merges(
  'env',
  'a file of exports keeps its quotes, and gets one more',
  'PROXY=http://b\nPATH="$PATH:/opt"',
  `
-export PROXY='http://a' # for now
+export PROXY='http://b' # for now
+export PATH="$PATH:/opt"
`,
);

merges(
  'env',
  "GRUB's and the kubelet's defaults",
  'GRUB_CMDLINE_LINUX="a=1 b=2"\nKUBELET_EXTRA_ARGS=',
  `
 GRUB_DISTRIBUTOR=\`lsb_release -i -s 2> /dev/null || echo Debian\`
 NAME="$(sed 's, release .*$,,g' /etc/system-release)"
-GRUB_CMDLINE_LINUX=""
-KUBELET_EXTRA_ARGS=--node-ip=10.0.0.1 --v=2
+GRUB_CMDLINE_LINUX="a=1 b=2"
+KUBELET_EXTRA_ARGS=
 export NAME
`,
);

describe('a file that is not there', () => {
  it.each([
    ['toml', 'a = 1\n\n[b]\nc = 1.0\n'],
    ['toml', '[b.c]\nd = 1\n'],
    ['yaml', 'a:\n  - 1\nb: 0644\n'],
    ['json', '{\n  "a": 1\n}\n'],
    ['ini', '[A]\nb=1\n\n[C]\n'],
    ['keyvalue', 'a.b=1\n'],
    ['env', 'A="b c"\n'],
  ] as const)('is made from the fragment in %s', (format, text) => {
    const merged = must(EDITORS[format].merge('', { text }));
    expect(merged.text).toBe(text);
    expect(must(EDITORS[format].undo(text, merged.undo)).text).toBe('');
  });
});

describe('a YAML file whose last line is not ended', () => {
  const { yaml } = EDITORS;

  it('gives a block scalar at its end no line end, which would be part of the value', () => {
    expect(must(yaml.merge('a: |\n  x', { text: 'b: 1' })).text).toBe('b: 1\na: |\n  x');
  });

  it('gets the line end that a new block scalar needs', () => {
    expect(must(yaml.merge('a: 1', { text: 'b: "x\\ny\\n"' })).text).toBe('a: 1\nb: "x\\ny\\n"');
    expect(must(yaml.merge('a: 1', { text: 'b: |\n x\n y\n' })).text).toBe('a: 1\nb: |\n  x\n  y\n');
  });
});

it('several YAML documents are read and edited as a list', () => {
  const text = 'a: 1\n---\nb: 2\n';
  expect(toJson(must(EDITORS.yaml.read(text)))).toEqual([{ a: 1 }, { b: 2 }]);
  expect(must(EDITORS.yaml.edit(text, [{ op: 'set', path: [1, 'b'], value: 3 }]))).toBe('a: 1\n---\nb: 3\n');
});

describe('a marked block', () => {
  const block = (owner: string, lines: string) => `# BEGIN kcc ${owner}\n${lines}# END kcc ${owner}\n`;

  it.each(['', 'a\n', 'a', 'a\r\nb', '\ufeffa\r\n', '\n\n'])(
    'comes, changes and goes in %j',
    async (text) => {
      const hosts = await loadBlockMerger('hosts');
      const first = must(hosts.merge(text, { text: 'one' }));
      const second = must(hosts.merge(first.text, { text: 'two\r\n\nthree\n' }, first.undo));
      expect(second.changed).toEqual([['# BEGIN kcc hosts']]);
      expect(second.text.startsWith(text)).toBe(true);
      expect(second.text.slice(text.length).replaceAll('\r', '').trim()).toBe(
        block('hosts', 'two\n\nthree\n').trim(),
      );
      expect(must(hosts.merge(second.text, { text: 'two\n\nthree' }, second.undo)).text).toBe(second.text);
      expect(must(hosts.undo(second.text, second.undo)).text).toBe(text);
    },
  );

  it("goes even if it was edited, and leaves others' lines and blocks", async () => {
    const hosts = await loadBlockMerger('hosts');
    const { text, undo } = must(hosts.merge('a\n', { text: 'one' }));
    const edited = `${text.replace('one', 'edited')}b\n${block('hosts2', 'c\n')}`;
    const repaired = must(hosts.merge(edited, { text: 'one' }, undo));
    expect(repaired.text).toBe(edited.replace('edited', 'one'));
    for (const undone of [hosts.undo(edited, undo), hosts.undo(repaired.text, repaired.undo)])
      expect(must(undone).text).toBe(`a\nb\n${block('hosts2', 'c\n')}`);
  });

  it('is refused where its markers are broken', async () => {
    const { merge } = await loadBlockMerger('h');
    expect(errorOf(merge('a\n# BEGIN kcc h\nb\n', { text: '' }))).toBe(
      'line 2: "# BEGIN kcc h" has no "# END kcc h" after it',
    );
    expect(errorOf(merge(block('h', '').repeat(2), { text: '' }))).toMatch(
      /^line 3: .* repeated or out of order/,
    );
    expect(errorOf(merge(block('h', block('i', '')), { text: '' }))).toMatch(
      /^line 2: another block's marker/,
    );
    expect(errorOf(merge('', { text: '# END kcc h' }))).toMatch(/can't hold a marker line/);
    expect(errorOf(merge('', { text: '', remove: [['a']] }))).toMatch(/has no keys/);
  });
});
