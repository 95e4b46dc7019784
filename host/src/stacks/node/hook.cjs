// Preloaded into each Node process of a check. Where that process is a test runner, its results go
// to a file beside this one, in the shape of Jest's report. An empty file marks a runner that began.
'use strict';
const fs = require('fs');
const path = require('path');

const report = path.join(__dirname, `node-${process.pid}-${Date.now()}.json`);
// Tests may replace these.
const { writeFileSync } = fs;
const { stringify } = JSON;
const results = new Map();

function write(text) {
  try {
    writeFileSync(report, text);
  } catch {}
}

/** What the tests start in turn is their own business, a runner too. */
function begin() {
  const flag = `--require ${stringify(path.join(__dirname, 'hook.cjs'))}`;
  const rest = (process.env.NODE_OPTIONS || '').replace(flag, '').trim();
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
  write('');
}

function record(file = '', ancestorTitles, title, status) {
  if (!results.has(file)) results.set(file, { name: file, assertionResults: [] });
  results.get(file).assertionResults.push({ ancestorTitles, title, status });
}

function end() {
  write(stringify({ testResults: [...results.values()] }));
}

function jestOrVitest(isJest) {
  const { argv } = process;
  const has = (pattern) => argv.slice(2).some((word) => pattern.test(word));
  if (has(/^(--(outputFile|json|version|help|listTests|showConfig|clearCache)\b|(bench|list)$)/)) return;
  const flags = isJest ? ['--json', `--outputFile=${report}`] : ['--reporter=json', `--outputFile.json=${report}`];
  if (!isJest && !has(/^--reporter/)) flags.unshift('--reporter=default');
  argv.splice(argv.includes('--') ? argv.indexOf('--') : argv.length, 0, ...flags);
  begin();
}

/** Mocha takes one reporter only, and that one is the project's. */
function mocha(root) {
  const { prototype } = require(path.join(root, 'lib/mocha.js'));
  const { run, loadFilesAsync } = prototype;
  prototype.loadFilesAsync = function (...given) {
    begin();
    return loadFilesAsync.apply(this, given);
  };
  prototype.run = function (...given) {
    begin();
    const runner = run.apply(this, given);
    for (const [event, status] of [['pass', 'passed'], ['fail', 'failed'], ['pending', 'pending']]) {
      runner.on(event, (test) => {
        const titles = test.titlePath();
        const title = titles.pop();
        // A hook that fails stands for its whole suite.
        record(test.file || test.parent?.file, titles, test.type === 'hook' ? '' : title, status);
      });
    }
    return runner.once('end', end);
  };
}

/**
 * Reads the events that node:test sends to its reporters. Naming a reporter of ours would clash with
 * the script's own, and an older Node would refuse to start.
 */
function nodeTest(main) {
  const { prototype } = require('stream').Readable;
  const { push } = prototype;
  const open = [];
  const isTestFile = Boolean(process.env.NODE_TEST_CONTEXT);
  let hasBegun = false;
  let hasRunOut = false;
  const beginOnce = () => {
    if (hasBegun) return;
    hasBegun = true;
    begin();
    process.once('beforeExit', () => (hasRunOut = true));
    process.once('exit', (code) => {
      // To `node --test` a file without tests is one test. One that exits early shows nothing.
      const usesRunner = process.moduleLoadList.includes('NativeModule test');
      if (results.size === 0 && code !== 0) record(main, [], '', 'failed');
      else if (results.size === 0 && !usesRunner) record(main, [], '', hasRunOut ? 'passed' : 'pending');
      end();
    });
  };
  if (isTestFile) beginOnce();
  prototype.push = function (event, encoding) {
    if (event?.data && this.constructor.name === 'TestsStream') {
      const { name, nesting, skip, todo, details } = event.data;
      beginOnce();
      if (event.type === 'test:start') open[nesting] = name;
      if (event.type === 'test:pass' || event.type === 'test:fail') {
        const status = skip || todo ? 'pending' : event.type === 'test:pass' ? 'passed' : 'failed';
        const isOnlyGroup = status === 'failed'
          ? details?.error?.failureType === 'subtestsFailed'
          : details?.type === 'suite';
        if (!isOnlyGroup) record(main, open.slice(0, nesting), name, status);
      }
    }
    return push.call(this, event, encoding);
  };
}

try {
  if (!process.versions.bun && !process.versions.deno && require('worker_threads').isMainThread) {
    const named = process.argv[1] || '';
    const main = fs.existsSync(named) ? fs.realpathSync(named) : named;
    const flags = process.execArgv.join(' ');
    const onlyStartsFiles = /(^| )--test( |$)/.test(flags) && !/isolation[= ]none/.test(flags);
    const [, mochaRoot] = /^(.*\/mocha)\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/.exec(main) || [];
    if (/\/jest(-cli)?\/bin\/jest\.js$/.test(main)) jestOrVitest(true);
    else if (/\/vitest\/vitest\.mjs$/.test(main)) jestOrVitest(false);
    else if (mochaRoot) mocha(mochaRoot);
    else if (!onlyStartsFiles || process.env.NODE_TEST_CONTEXT) nodeTest(main);
  }
} catch {
  // The check then gives no report, and is judged by its exit status.
}
