import { defineConfig } from 'vitest/config';

/** These play out long stories, so they run apart, and `npm test` stays within a few minutes. */
const SLOW = [
  'test/agent/{kill,rescue}.test.ts',
  'test/cli/cluster.test.ts',
  'test/controller/{api-faults,bindings/cluster}.test.ts',
  'test/sandbox/sandbox.test.ts',
  'test/docs/tutorial.test.ts',
  'test/{examples,faults,upgrade}/*.test.ts',
  'test/plan/simulation/*.test.ts',
];
const TIMEOUTS = { testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    // Many tests mostly wait for servers, so even two cores have room for three.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: ['test/e2e/**', 'test/browser/**', ...SLOW],
          ...TIMEOUTS,
        },
      },
      { test: { name: 'slow', include: SLOW, ...TIMEOUTS } },
    ],
  },
});
