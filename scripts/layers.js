/** The layers of src/, and the ESLint rule that keeps imports pointing one way. */
import { isBuiltin } from 'node:module';
import { dirname, join, relative, resolve, sep } from 'node:path';

const SRC = join(import.meta.dirname, '..', 'src');
const PLANNER = ['api', 'resolve', 'schema', 'render', 'desired', 'rollout', 'plan'];
const MODEL = [...PLANNER, 'bindings', 'manifests', 'fleet/model'];
const COMMAND = {
  imports: [
    ...['api', 'kube', 'manifests', 'manifests/read.ts', 'fleet/model', 'fleet', 'views', 'operations'],
    ...['agent', 'install', 'sandbox', 'secrets', 'ui', 'cli'],
  ],
  // A command prints what a view has worked out, and never asks the planner itself.
  types: PLANNER,
};

/**
 * A file belongs to the longest path here that contains it. It may import from its own layer and from `imports`,
 * and only types from `types`. A `pure` layer touches no clock, disk or network.
 */
export const LAYERS = {
  api: { pure: true, imports: [] },
  cel: { pure: true, imports: ['api'] },
  edit: { pure: true, imports: ['api'] },
  resolve: { pure: true, imports: ['api'] },
  schema: { pure: true, imports: ['api', 'cel'] },
  render: { pure: true, imports: ['api', 'cel', 'edit', 'resolve', 'schema'] },
  desired: { pure: true, imports: ['api', 'resolve', 'schema', 'render'] },
  rollout: { pure: true, imports: ['api', 'resolve', 'render', 'desired'] },
  plan: { pure: true, imports: PLANNER },
  bindings: { pure: true, imports: ['api', 'resolve', 'desired', 'rollout'] },
  manifests: { pure: true, imports: ['api', 'schema'] },
  'fleet/model': { pure: true, imports: MODEL },
  views: { pure: true, imports: MODEL },

  kube: { imports: ['api'] },
  secrets: { imports: ['api'] },
  'manifests/read.ts': { imports: ['api', 'manifests'] },
  fleet: { imports: [...MODEL, 'manifests/read.ts', 'kube'] },
  operations: { imports: [...MODEL, 'views', 'kube'] },
  agent: { imports: ['api', 'edit', 'kube', 'secrets'] },
  controller: { imports: [...PLANNER, 'bindings', 'kube', 'secrets'] },
  install: { imports: ['api', 'kube'] },
  sandbox: { imports: ['api', 'kube', 'install'] },
  ui: { imports: ['api', 'kube', 'fleet/model', 'fleet', 'views', 'ui/patch.ts'], types: PLANNER },
  'ui/patch.ts': { imports: [] },
  // It runs in the browser, and shows what the server has worked out.
  'ui/page': { imports: ['api', 'ui/patch.ts'], types: [...PLANNER, 'views', 'ui'] },
  cli: COMMAND,
  'cli/controller.ts': { ...COMMAND, imports: [...COMMAND.imports, 'controller'] },
  'cli/main.ts': { imports: ['api', 'cli', 'cli/controller.ts'] },
};

/** The modules that a pure layer may not import. */
const EFFECTS = /^(node:(?!(buffer|crypto|path|util|zlib)$)|chokidar|pino|prom-client|commander|@kubernetes)/;

const pathOf = (file) => relative(SRC, file).replaceAll(sep, '/');

function layerOf(file) {
  const containing = Object.keys(LAYERS).filter((layer) => `${pathOf(file)}/`.startsWith(`${layer}/`));
  return containing.sort((a, b) => b.length - a.length)[0];
}

/** Why `file` may not import `specifier`, if it may not. */
function problemOf(file, specifier, typeOnly) {
  const own = layerOf(file);
  if (!own) return 'This folder is in no layer: add it to scripts/layers.js.';
  if (typeof specifier !== 'string') return 'Import a plain string, so that its layer can be checked.';
  const { pure, imports, types = [] } = LAYERS[own];
  if (!specifier.startsWith('.')) {
    const effectful = EFFECTS.test(
      isBuiltin(specifier) ? specifier.replace(/^(node:)?/, 'node:') : specifier,
    );
    return pure && effectful ? `${own} is pure, so it may not import ${specifier}.` : undefined;
  }
  const target = resolve(dirname(file), specifier);
  if (pathOf(target) === '../package.json') return undefined;
  const other = layerOf(target) ?? pathOf(target);
  if (other === own || imports.includes(other) || (typeOnly && types.includes(other))) return undefined;
  return `${own} may ${types.includes(other) ? 'import only types' : 'not import'} from ${other}: see scripts/layers.js.`;
}

export const layersRule = {
  meta: { type: 'problem', schema: [] },
  create(context) {
    function check(node) {
      if (!node.source) return;
      const typeOnly = node.type === 'TSImportType' || (node.importKind ?? node.exportKind) === 'type';
      const message = problemOf(context.filename, node.source.value, typeOnly);
      if (message) context.report({ node, message });
    }
    return {
      'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration, TSImportType':
        check,
    };
  },
};
