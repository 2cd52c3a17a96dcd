const js = require('@eslint/js');
const { defineConfig } = require('eslint/config');
const ts = require('typescript-eslint');

const LAYERS = ['contract', 'workflows', 'activities', 'worker', 'client', 'testkit', 'test'];

const SQL = /\b(SELECT|INSERT|UPDATE|DELETE FROM|CREATE (TABLE|INDEX)|PRAGMA) /;

/** Imports point one way: a layer may import only the layers in `may`. */
function layer(name, { may = [], patterns = [] }) {
  const others = LAYERS.filter((other) => other !== name && !may.includes(other)).map((other) => ({
    regex: `^(\\.\\./)+${other}(/|$)`,
    message: `${name}/ must not import ${other}/.`,
  }));
  return {
    files: [`${name}/**/*.{ts,tsx}`],
    rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns: [...others, ...patterns] }] },
  };
}

module.exports = defineConfig(
  { ignores: ['dist', 'generated', 'coverage'] },
  js.configs.recommended,
  {
    files: ['**/*.js', '**/*.mjs'],
    languageOptions: {
      globals: Object.fromEntries(
        ['require', 'module', 'process', 'console', '__dirname'].map((name) => [name, 'readonly']),
      ),
    },
  },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: ['test/**'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/consistent-type-imports': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
    },
  },
  // SQLite's rows have no types but those that each query's writer gives them.
  {
    files: ['activities/journal/store/journal.ts'],
    rules: { '@typescript-eslint/no-unnecessary-type-parameters': 'off' },
  },
  {
    files: ['activities/**/*.ts', 'worker/**/*.ts', 'client/**/*.ts', 'testkit/**/*.ts'],
    ignores: ['activities/journal/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        ...[
          `Literal[value=${SQL}]`,
          `TemplateElement[value.raw=${SQL}]`,
          'CallExpression > MemberExpression.callee[property.name=/^(get|all|run|insert|update)$/]:matches([object.name="journal"], [object.property.name="journal"])',
        ].map((selector) => ({ selector, message: 'SQL stays inside activities/journal/. Add a function there.' })),
      ],
    },
  },
  { files: ['test/**/*.ts'], extends: [ts.configs.recommended] },
  layer('contract', {}),
  layer('workflows', {
    may: ['contract'],
    patterns: [
      {
        regex: '^(zod|(\\.\\./)+contract/(?!(effects|policy|states|temporal)$).*)$',
        allowTypeImports: true,
        message: 'zod in the workflow bundle costs five times the memory per workflow: take only types and constants.',
      },
    ],
  }),
  layer('activities', { may: ['contract'] }),
  layer('worker', { may: ['contract', 'activities'] }),
  layer('client', { may: ['contract'] }),
  // The page runs in a browser, where nothing else of client/ does.
  ...[
    ['client/console/*.{ts,tsx}', '^\\.\\./(?!\\.\\./contract/)'],
    ['client/console/*/*.{ts,tsx}', '^\\.\\./\\.\\./(?!\\.\\./contract/)'],
  ].map(([files, outside]) => ({
    files: [files],
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        {
          patterns: [{ regex: `${outside}|^node:|^zod$`, message: 'The console imports only contract/, and not zod.' }],
        },
      ],
      'no-restricted-syntax': [
        'error',
        {
          selector:
            ':matches(JSXIdentifier, Identifier)[name=/^(dangerouslySetInnerHTML|(inner|outer|insertAdjacent)HTML)$/]',
          message: 'What a user, a model or a command wrote stays text.',
        },
      ],
    },
  })),
  layer('testkit', { may: ['contract', 'client', 'worker', 'activities'] }),
);
