/** What a user chooses about an install. One schema checks both the flags of `kcc manifests` and Helm's values. */
import * as z from 'zod';
import { DEFAULT_NAMESPACE } from '../api/names.ts';
import { PROMETHEUS_URL, PROMETHEUS_URL_FORM } from '../api/prometheus-url.ts';
import { VERSION } from '../api/version.ts';
import { AGENT_POD, CONTROLLER_POD, POD_MONITOR, podMonitorValues, podValues } from './pod-values.ts';

/** No image is published. This name matches a local build, and nobody can claim it in a public registry. */
export const PLACEHOLDER_IMAGE = `kcc:${VERSION}`;

const DNS_LABEL = '[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?';
const DNS_NAME = `${DNS_LABEL}(\\.${DNS_LABEL})*`;

const matching = (pattern: string, expected: string): z.ZodString =>
  z.string().regex(new RegExp(`^(${pattern})$`), `expected ${expected}`);

export const namespaceName = matching(DNS_LABEL, 'a namespace: up to 63 lower-case letters, digits and "-"');
export const imageName = matching('[a-zA-Z0-9][-a-zA-Z0-9_.:/@]*', 'an image, such as example.com/kcc:1');
export const secretName = matching(DNS_NAME, 'the name of a Secret');
export const allowedPath = matching(
  '(/+([^/.][^/]*|\\.[^/.][^/]*|\\.\\.[^/]+))+/*|/',
  'the absolute path of a folder, with no "." or ".." in it',
);
export const allowedAction = matching(
  'signal|http|reboot|systemd(=.+)?|exec(=.+)?',
  'signal, http, reboot, systemd, systemd=UNIT, exec or exec=PROGRAM',
);
export const taintKey = matching(
  `(${DNS_NAME}/)?[a-zA-Z0-9]([-_.a-zA-Z0-9]{0,61}[a-zA-Z0-9])?`,
  "a taint's key with no value or effect, such as example.com/unconfigured",
);
export const prometheusUrl = matching(PROMETHEUS_URL, PROMETHEUS_URL_FORM);
export const extraFlag = matching('--.+', 'a flag with its value, such as --log-level=debug');

/** All but the namespace, which Helm takes from the release. */
export const installValues = z.strictObject({
  image: imageName.describe('The image, built from the Dockerfile.'),
  imagePullSecrets: z.array(secretName).describe('Secrets in the namespace, for pulling the image.'),
  allowPaths: z.array(allowedPath).describe('Folders on the nodes beneath which a file may have its path.'),
  allowActions: z
    .array(allowedAction)
    .describe('What the agents may run: signal, http, reboot, systemd, systemd=UNIT, exec or exec=PROGRAM.'),
  bindNamespaces: z.array(namespaceName).describe('Existing namespaces in which ConfigBindings work.'),
  secretNamespaces: z.array(namespaceName).describe('Existing namespaces whose Secrets files may hold.'),
  startupTaint: taintKey
    .or(z.literal(''))
    .describe('The key of a taint that a new node loses once its config is loaded.'),
  verifyPods: z.boolean().describe('Lets the controller start the test pods of rollout.verify.'),
  prometheusUrl: prometheusUrl
    .or(z.literal(''))
    .describe('The Prometheus that the tests of rollout.verify ask.'),
  allowDrain: z.boolean().describe('Lets the controller cordon nodes and evict their pods.'),
  rescue: z.boolean().describe("Lets a node's systemd undo a change that its agent can't finish."),
  skipKatalystCrds: z.boolean().describe("Leaves out Katalyst's two CRDs, for a cluster that has them."),
  controllerArgs: z.array(extraFlag).describe('More flags for the controller.'),
  agentArgs: z.array(extraFlag).describe('More flags for the agents.'),
  controller: podValues.describe("The controller's pods."),
  agent: podValues.describe("The agents' pods. A node that they don't run on gets no files."),
  podMonitor: podMonitorValues.describe("A PodMonitor for both, which needs the Prometheus Operator's CRDs."),
});

export type InstallValues = z.infer<typeof installValues>;
export type InstallOptions = InstallValues & { namespace: string };

export const DEFAULT_VALUES: InstallValues = {
  image: PLACEHOLDER_IMAGE,
  imagePullSecrets: [],
  allowPaths: [],
  allowActions: [],
  bindNamespaces: [],
  secretNamespaces: [],
  startupTaint: '',
  verifyPods: false,
  prometheusUrl: '',
  allowDrain: false,
  rescue: true,
  skipKatalystCrds: false,
  controllerArgs: [],
  agentArgs: [],
  controller: CONTROLLER_POD,
  agent: AGENT_POD,
  podMonitor: POD_MONITOR,
};

export const DEFAULT_OPTIONS: InstallOptions = { ...DEFAULT_VALUES, namespace: DEFAULT_NAMESPACE };
