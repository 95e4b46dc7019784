// Preloaded into each Node process of a check when the host asks which files are loaded, or which lines
// of some files run. It uses V8's own coverage, and writes its findings to a file beside this one.
'use strict';
const fs = require('fs');
const path = require('path');

const { writeFileSync } = fs;
const { stringify } = JSON;

function fileOf(url) {
  return url.startsWith('file:') ? require('url').fileURLToPath(url) : url.split('?')[0];
}

/** Returns a function from a position in a script to a line of its file, or nothing if that is unknown. */
function lineFinder(source, file) {
  const inline = /sourceMappingURL=data:[^,]*base64,([\w+/=]+)(?![^]*sourceMappingURL=data:)/.exec(source);
  if (!inline) return source.includes(fs.readFileSync(file, 'utf8').trim()) ? (line) => line : undefined;
  const map = new (require('module').SourceMap)(JSON.parse(Buffer.from(inline[1], 'base64')));
  return (line, column) => {
    const entry = map.findEntry(line, column);
    return entry.generatedLine === line ? entry.originalLine : undefined;
  };
}

/** Sorts the lines within functions by whether they ran. Loading a file runs its other lines. */
function sortLines(functions, source, file, found) {
  const lineOf = lineFinder(source, file);
  if (!lineOf) return void (found.unknown = true);
  const starts = [0, ...[...source.matchAll(/\n/g)].map((match) => match.index + 1)];
  // Jest and Vitest wrap a file in a function on its first line, and export through getters.
  const isTransformed = !source.startsWith(fs.readFileSync(file, 'utf8').slice(0, 20));
  const isOwn = ({ functionName, ranges: [{ startOffset, endOffset }] }) => functionName !== 'get'
    && (isTransformed ? startOffset >= starts[1] : endOffset - startOffset < source.length);
  const ranges = functions.filter(isOwn).flatMap((it) => it.ranges);
  const size = (range) => range.endOffset - range.startOffset;
  ranges.sort((one, other) => size(one) - size(other));
  const offsets = [...source.matchAll(/^[ \t]*\S/gm)].map((match) => match.index + match[0].length - 1);
  for (const offset of [...offsets, ...ranges.map((range) => range.startOffset)]) {
    const range = ranges.find((it) => it.startOffset <= offset && offset < it.endOffset);
    const index = range && starts.findLastIndex((start) => start <= offset);
    const line = range && lineOf(index, offset - starts[index]);
    if (line !== undefined) (range.count > 0 ? found.ran : found.missed).push([file, line + 1]);
  }
}

function trace({ root, traced, watched }) {
  const session = new (require('inspector').Session)();
  const post = (method, parameters) => {
    let result;
    session.post(method, parameters, (_, value) => (result = value));
    return result;
  };
  session.connect();
  if (traced.length > 0) {
    post('Profiler.enable');
    post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  }
  const stems = new Set([...traced, ...watched].map((file) => path.basename(file).split('.')[0]));
  const counts = (file) => file.startsWith(root)
    && (!file.includes('/node_modules/') || stems.has(path.basename(file).split('.')[0]));
  const finish = () => {
    const found = { loaded: [], ran: [], missed: [], unknown: false };
    try {
      const scripts = traced.length > 0 ? post('Profiler.takePreciseCoverage').result : [];
      session.on('Debugger.scriptParsed', ({ params }) => found.loaded.push(fileOf(params.url)));
      post('Debugger.enable');
      found.loaded = [...found.loaded, ...scripts.map((it) => fileOf(it.url))].filter(counts);
      for (const { url, scriptId, functions } of scripts.filter((it) => traced.includes(fileOf(it.url)))) {
        sortLines(functions, post('Debugger.getScriptSource', { scriptId }).scriptSource, fileOf(url), found);
      }
    } catch {
      found.unknown = true;
    }
    post('Debugger.disable');
    writeFileSync(report, stringify(found));
  };
  // It stays empty if the process is killed, which tells the host that something is missing.
  const report = path.join(__dirname, `node-${process.pid}-${require('worker_threads').threadId}.trace`);
  writeFileSync(report, '');
  process.once('exit', finish);
  // Vitest ends its workers with this signal.
  if (process.send && process.env.VITEST) process.once('SIGTERM', () => process.exit());
}

try {
  if (!process.versions.bun && !process.versions.deno && !/\/(npm|npx|pnpm|yarn)(-cli)?(\.c?js)?$/.test(process.argv[1] || '')) {
    trace(JSON.parse(fs.readFileSync(path.join(__dirname, 'request'), 'utf8')));
  }
} catch {
  // Nothing is then known of this process.
}
