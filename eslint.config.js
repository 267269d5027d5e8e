import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['target', 'dist'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: 'error', 'no-shadow': 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
  {
    files: ['brain-dsh/panel/*.{js,jsx}', 'e2e/harness/browser.js', 'e2e/tests/brain-panel.test.js'],
    languageOptions: { globals: globals.browser, parserOptions: { ecmaFeatures: { jsx: true } } },
  },
];
