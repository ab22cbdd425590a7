/** The rig's own guards, which keep a test's reboots and kills away from this machine. */
import { expect, it } from 'vitest';
import { assertInNode, TestNode } from './rig/node.ts';
import { Site } from './rig/site.ts';
import { describeNodes } from './rig/suite.ts';

describeNodes('the rig', () => {
  it("takes no process of this machine for a node's", () => {
    expect(() => assertInNode(process.pid, 'any')).toThrow("is in this machine's pid namespace");
  });

  it("runs nothing for a node that isn't up", async () => {
    await expect(new TestNode(new Site(), 1).run('true')).rejects.toThrow('node-1 is down');
  });
});
