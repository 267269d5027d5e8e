// In DeepSeek's wheel, one package lies where the web UI's server cannot resolve it.
const { registerHooks } = require('node:module');

const MISPLACED = '@deepseek-ai/dsh-host-directory-picker';
const ITS_NEIGHBOUR = `file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${MISPLACED}-browse/`;

registerHooks({
  resolve: (specifier, context, next) =>
    specifier === MISPLACED
      ? { url: `${ITS_NEIGHBOUR}node_modules/${MISPLACED}/lib/index.js`, format: 'module', shortCircuit: true }
      : next(specifier, context),
});
