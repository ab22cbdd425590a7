import { readFileSync } from 'node:fs';
import { InvalidArgumentError, type Command } from 'commander';
import type * as z from 'zod';
import { messageOf } from '../api/result.ts';
import { installManifests } from '../install/install.ts';
import { printManifests } from '../install/manifest.ts';
import * as options from '../install/options.ts';
import { valuesFrom } from '../install/values-file.ts';
import { parseYamlValue } from '../manifests/yaml/document.ts';
import { namespaceOption } from './input/flags.ts';

interface Flags {
  namespace: string;
  values?: string;
  image?: string;
  imagePullSecret?: string[];
  allowPath?: string[];
  allowAction?: string[];
  bindNamespace?: string[];
  secretNamespace?: string[];
  startupTaint?: string;
  verifyPods?: boolean;
  prometheusUrl?: string;
  allowDrain?: boolean;
  rescue: boolean;
  skipKatalystCrds?: boolean;
  controllerArg?: string[];
  agentArg?: string[];
}

const EXAMPLE = `
Example:
  kcc manifests --image example.com/kcc:1 --allow-path /etc/containerd --allow-action systemd=containerd \\
    | kubectl apply --server-side -f -`;

const NO_IMAGE = `warning: no --image, so these manifests name ${options.PLACEHOLDER_IMAGE}, which is in no registry. \
In kcc's folder, run
  docker build -t REGISTRY/${options.PLACEHOLDER_IMAGE} . && docker push REGISTRY/${options.PLACEHOLDER_IMAGE}
and pass that name as --image.`;

const one =
  (schema: z.ZodType<string>) =>
  (text: string): string => {
    const problem = schema.safeParse(text).error?.issues[0];
    if (problem) throw new InvalidArgumentError(problem.message);
    return text;
  };

const each =
  (schema: z.ZodType<string>) =>
  (text: string, earlier: string[] = []): string[] => [...earlier, one(schema)(text)];

function textOf(file: string): string {
  try {
    return readFileSync(file === '-' ? 0 : file, 'utf8');
  } catch (error) {
    throw new Error(`can't read --values ${file}: ${messageOf(error)}`, { cause: error });
  }
}

function readValues(file: string): options.InstallValues {
  const given = parseYamlValue(textOf(file));
  const values = given.ok ? valuesFrom(given.value) : given;
  if (!values.ok) throw new Error(`--values ${file}: ${values.error}`);
  return values.value;
}

function run(flags: Flags): void {
  const base = flags.values === undefined ? options.DEFAULT_VALUES : readValues(flags.values);
  const manifests = installManifests({
    ...base,
    namespace: flags.namespace,
    image: flags.image ?? base.image,
    imagePullSecrets: flags.imagePullSecret ?? base.imagePullSecrets,
    allowPaths: flags.allowPath ?? base.allowPaths,
    allowActions: flags.allowAction ?? base.allowActions,
    bindNamespaces: flags.bindNamespace ?? base.bindNamespaces,
    secretNamespaces: flags.secretNamespace ?? base.secretNamespaces,
    startupTaint: flags.startupTaint ?? base.startupTaint,
    verifyPods: flags.verifyPods ?? base.verifyPods,
    prometheusUrl: flags.prometheusUrl ?? base.prometheusUrl,
    allowDrain: flags.allowDrain ?? base.allowDrain,
    rescue: flags.rescue && base.rescue,
    skipKatalystCrds: flags.skipKatalystCrds ?? base.skipKatalystCrds,
    controllerArgs: flags.controllerArg ?? base.controllerArgs,
    agentArgs: flags.agentArg ?? base.agentArgs,
  });
  process.stdout.write(printManifests(manifests));
  if (flags.image === undefined && base.image === options.PLACEHOLDER_IMAGE) console.error(NO_IMAGE);
}

export function define(command: Command): void {
  const { namespaceName, imageName, secretName, allowedPath, allowedAction, taintKey, extraFlag } = options;
  command
    .description('Print the whole install, for kubectl apply.')
    .addOption(namespaceOption('where the controller and agents run', one(namespaceName)))
    .option('--values <file>', "the chart's values, which the other flags override")
    .option('--image <name>', "the image, built from kcc's Dockerfile", one(imageName))
    .option('--image-pull-secret <name>', 'a Secret for pulling it (repeatable)', each(secretName))
    .option('--allow-path <folder>', 'let agents write beneath this folder (repeatable)', each(allowedPath))
    .option(
      '--allow-action <kind>',
      'let agents run signal, http, reboot, systemd[=UNIT] or exec[=PROGRAM] (repeatable)',
      each(allowedAction),
    )
    .option('--bind-namespace <name>', 'let ConfigBindings work here (repeatable)', each(namespaceName))
    .option('--secret-namespace <name>', 'let files hold Secrets from here (repeatable)', each(namespaceName))
    .option('--startup-taint <key>', 'a taint that new nodes lose once their config is loaded', one(taintKey))
    .option('--verify-pods', 'let the controller start the test pods of rollout.verify')
    .option(
      '--prometheus-url <url>',
      'the Prometheus that the tests of rollout.verify ask',
      one(options.prometheusUrl),
    )
    .option('--allow-drain', 'let the controller cordon nodes and evict their pods')
    .option('--no-rescue', "don't let a node's systemd undo a change that its agent can't finish")
    .option('--skip-katalyst-crds', "leave out Katalyst's two CRDs, for a cluster that has them")
    .option('--controller-arg <flag>', 'one more flag for the controller (repeatable)', each(extraFlag))
    .option('--agent-arg <flag>', 'one more flag for the agents (repeatable)', each(extraFlag))
    .addHelpText('after', EXAMPLE)
    .action(run);
}
