/** The `pod` test of `rollout.verify`: what a plan asks the controller to run, and what comes of it. */

export interface PodTest {
  /** Stands for the stream, the node, the files under test and this try. It is a DNS label, so it can name the pod. */
  id: string;
  stream: string;
  node: string;
  runtimeClassName?: string;
}

export interface PodTestResult {
  /** `refused` is a pod that the kubelet had no room for, and `uncreated` one that could not be created. */
  outcome: 'passed' | 'failed' | 'pending' | 'refused' | 'uncreated';
  /** Why it hasn't passed, as far as is known. */
  message: string;
}
