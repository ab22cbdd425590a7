import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/e2e/**/*.test.ts'],
    // A file's tests share a cluster, so what follows a failure would only mislead.
    bail: 1,
    // Each file has a rig of its own, and spends most of its time waiting for Kubernetes.
    maxWorkers: 4,
    globalSetup: ['test/e2e/rig/global-setup.ts'],
    reporters: ['verbose'],
    testTimeout: 420_000,
    hookTimeout: 420_000,
  },
});
