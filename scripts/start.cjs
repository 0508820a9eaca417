#!/usr/bin/env node
// The build copies this to dist/cli/main.js.
'use strict';
const runsNoCommand = /^(?:(?!levant )[a-z]+ )?(?:--help|-h)$|^--version$/.test(process.argv.slice(2).join(' '));
require(runsNoCommand ? './help.js' : './load-bundle.js').main();
