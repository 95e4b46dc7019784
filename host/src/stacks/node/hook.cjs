// Preloaded into each Node process of a check. Where that process is a test runner, its results go
// to a file beside this one, in the shape of Jest's report. An empty file marks a runner that began.
'use strict';
const fs = require('fs');
const path = require('path');

let report = path.join(__dirname, `node-${process.pid}-${Date.now()}.json`);
// Tests may replace these.
const { writeFileSync } = fs;
const { stringify } = JSON;
const results = new Map();
/** The test files to run, unless there are none, and those not to run. */
const { only, skipped } = JSON.parse(fs.readFileSync(path.join(__dirname, 'request'), 'utf8'));

function write(text) {
  try {
    writeFileSync(report, text);
  } catch {}
}

/** What the tests start in turn is their own business, a runner too. */
function begin() {
  const flag = `--require ${stringify(path.join(__dirname, 'hook.cjs'))}`;
  const rest = (process.env.NODE_OPTIONS || '').replaceAll(flag, '').trim();
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
  process.env.PATH &&= process.env.PATH.replaceAll(path.join(__dirname, 'bin') + path.delimiter, '');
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
  const find = (pattern) => argv.findIndex((word, at) => at > 1 && pattern.test(word));
  if (find(/^(--(version|help|listTests|showConfig|clearCache)\b|(bench|list)$)/) > 0) return;
  const own = find(/^--outputFile(=|$)/);
  const flags = isJest ? ['--json', `--outputFile=${report}`] : ['--reporter=json', `--outputFile.json=${report}`];
  if (own > 0) {
    // There is room for one such file, so the project's is copied.
    const file = path.resolve(argv[own].split('=')[1] ?? argv[own + 1]);
    process.once('exit', () => fs.existsSync(file) && fs.copyFileSync(file, report));
    flags.length = 0;
  } else if (!isJest && find(/^--reporter/) < 0) flags.unshift('--reporter=default');
  if (only.length > 0) {
    const files = isJest ? only.map((file) => `${file.replace(/[^\w/]/g, '\\$&')}$`) : only.map((file) => path.relative('', file));
    argv.splice(argv[2] === 'run' ? 3 : 2, 0, ...files);
    if (find(/^--passWithNoTests/) < 0) flags.push('--passWithNoTests');
    argv.splice(0, Infinity, ...argv.filter((word) => !/^--(coverage(\.enabled)?|collect-?[cC]overage)(=|$)/.test(word)));
    flags.push(isJest ? '--coverage=false' : '--coverage.enabled=false');
  }
  argv.splice(argv.includes('--') ? argv.indexOf('--') : argv.length, 0, ...flags);
  begin();
}

/** ava has no report file, so the TAP that it prints is copied to one. */
function ava() {
  const { argv, stdout } = process;
  if (argv.some((word) => /^(--version|--help|debug|reset-cache)$/.test(word))) return;
  if (!argv.includes('--tap')) argv.splice(2, 0, '--tap');
  const [printed, print] = [[], stdout.write];
  stdout.write = function (text, ...rest) {
    printed.push(text);
    return print.call(this, text, ...rest);
  };
  report = report.replace(/json$/, 'tap');
  begin();
  process.once('exit', () => write(printed.join('')));
}

/** Mocha takes one reporter only, and that one is the project's. */
function mocha(root) {
  // Should a later release move the file, the check counts as ended before its report.
  const file = ['lib/mocha.cjs', 'lib/mocha.js'].map((name) => path.join(root, name)).find(fs.existsSync);
  if (!file) return begin();
  const loaded = require(file);
  const { prototype } = loaded.Mocha ?? loaded;
  const { run, loadFilesAsync } = prototype;
  prototype.loadFilesAsync = function (...given) {
    begin();
    this.files = this.files.filter((name) => !skipped.includes(path.resolve(name)));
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
  if (isTestFile && skipped.includes(main)) process.exit(0);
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
    const [, mochaRoot] = /^(.*\/mocha)\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.c?js)$/.exec(main) || [];
    // A script often lints before it tests. That has been judged, and says nothing about the chosen tests.
    if (only.length > 0 && /\/node_modules\/(eslint|prettier|xo|standard|stylelint|oxlint|@biomejs\/biome)\/(bin|cli|dist\/cli)\b/.test(main)) process.exit(0);
    else if (/\/jest(-cli)?\/bin\/jest\.js$/.test(main)) jestOrVitest(true);
    else if (/\/vitest\/vitest\.mjs$/.test(main)) jestOrVitest(false);
    else if (/\/ava\/(entrypoints\/)?cli\.m?js$/.test(main)) ava();
    else if (mochaRoot) mocha(mochaRoot);
    else if (!onlyStartsFiles || process.env.NODE_TEST_CONTEXT) nodeTest(main);
  }
} catch {
  // The check then gives no report, and is judged by its exit status.
}
