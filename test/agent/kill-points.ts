import fs from 'node:fs';
import { vi } from 'vitest';
import { TestNode } from './test-node.ts';

const CHANGES = 'open mkdir mkdtemp writeFile ftruncate rename symlink unlink rm rmdir'.split(' ');

export function copyOf(node: TestNode) {
  const copy = new TestNode();
  fs.cpSync(node.dir, copy.dir, { recursive: true, verbatimSymlinks: true });
  node.bundles.forEach((bundle, name) => copy.bundles.set(name, bundle));
  return copy;
}

/**
 * Runs `job`, and copies the node after each change that its agent makes to the disk. A copy is what a kill at that
 * moment would leave, so one run gives every point at which the agent can die. Their agents aren't started yet.
 * With `only`, just the changes to paths that match it count.
 */
export async function killPoints(node: TestNode, job: () => Promise<unknown>, only = /./) {
  const copies: TestNode[] = [];
  const opened = new Map<unknown, string>();
  let inside = false;
  const spies = CHANGES.map((call) => {
    const original = fs[`${call}Sync`];
    return vi.spyOn(fs, `${call}Sync`).mockImplementation((...args) => {
      if (inside) return original(...args);
      inside = true;
      try {
        const result = original(...args);
        if (call === 'open') opened.set(result, `${args[0]}`);
        if (call === 'open' && args[1] !== 'wx') return result;
        if (!only.test(opened.get(args[0]) ?? `${args[call === 'rename' || call === 'symlink' ? 1 : 0]}`))
          return result;
        copies.push(copyOf(node));
        return result;
      } finally {
        inside = false;
      }
    });
  });
  await job().finally(() => spies.forEach((spy) => spy.mockRestore()));
  return copies.map((killed, i) => ({ killed, step: `killed after change ${i + 1}` }));
}
