// Replace tools' functions when the gate asks, and tell it of each call.
// The gate's side of these messages is in stand_ins.py.
"use strict";
const net = require("node:net");
const { types } = require("node:util");

const [port, token] = JSON.parse(process.env.TOOLCALL_GATE_PRELOAD).address.split(":")[2].split("/");
const FUNCTION_KEYS = ["execute", "func", "_call", "handler", "function", "run", "callback"];
const standIns = new WeakSet();
const settled = new Map(); // by tool: whether it has a stand-in, once a search finds nothing new
const replaced = new Set(); // the tools that have had one
let inspector;

function connect(message) {
  const socket = net.connect({ port: Number(port), host: "127.0.0.1", noDelay: true });
  socket.write(`${JSON.stringify({ token, ...message }, plain)}\n`);
  return socket;
}

function onLines(socket, take) {
  let rest = "";
  socket.setEncoding("utf8").on("data", (chunk) => {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    for (const line of lines) take(JSON.parse(line));
  });
}

function plain(key, value) {
  if (typeof value === "bigint") return Number(value);
  return value instanceof Set ? [...value] : value;
}

function ask(message) {
  return new Promise((resolve) => {
    const socket = connect(message);
    onLines(socket, resolve);
    socket.on("error", () => {}).on("close", () => resolve(null));
  });
}

// For a caller that does not await. This file, run as a program, passes the message on.
function askAndWait(message) {
  const env = { ...process.env, NODE_OPTIONS: "" };
  const input = JSON.stringify(message, plain);
  const { execFileSync } = require("node:child_process");
  return JSON.parse(execFileSync(process.execPath, [__filename], { input, env, maxBuffer: 2 ** 26 }));
}

function resultOf(outcome, givesText) {
  if (!outcome) throw new Error("the tool's reply was lost");
  if (outcome.is_error) throw new Error(outcome.text);
  return outcome.is_text || givesText ? outcome.text : JSON.parse(outcome.text);
}

function post(method, parameters) {
  let result, failure;
  inspector.session.post(method, parameters, (error, value) => ([failure, result] = [error, value]));
  if (failure) throw failure;
  return result;
}

function startInspector() {
  const session = new (require("node:inspector").Session)();
  inspector = { session, files: new Map(), watched: new Set() };
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => inspector.files.set(params.scriptId, params.url));
  session.on("Debugger.paused", () => session.post("Debugger.resume"));
  post("Debugger.enable");
  globalThis.__toolcallGate = { escaped };
}

function idOf(value) {
  globalThis.__toolcallGate.value = value;
  return post("Runtime.evaluate", { expression: "__toolcallGate.value", objectGroup: "gate" }).result.objectId;
}

function allObjects() {
  const prototypeObjectId = idOf(Object.prototype);
  const { objectId } = post("Runtime.queryObjects", { prototypeObjectId, objectGroup: "gate" }).objects;
  post("Runtime.callFunctionOn", { objectId, functionDeclaration: "function(){__toolcallGate.value=this}" });
  return globalThis.__toolcallGate.value.filter((each) => !types.isProxy(each));
}

// Where the application's own source defines a function, or null for a library's.
function ownPlaceOf(original) {
  const { internalProperties } = post("Runtime.getProperties", { objectId: idOf(original), ownProperties: true });
  const place = internalProperties?.find(({ name }) => name === "[[FunctionLocation]]")?.value.value;
  const isOwn = place && !/node_modules[\\/]|^node:/.test(inspector.files.get(place.scriptId));
  return isOwn ? JSON.stringify(place) : null;
}

// Reads a value without running a getter.
function valueOf(holder, key, { inherited = false } = {}) {
  const own = Object.getOwnPropertyDescriptor(holder, key);
  const parent = inherited && !own && Object.getPrototypeOf(holder);
  return parent && !types.isProxy(parent) ? valueOf(parent, key, { inherited }) : own?.value;
}

function slotsOf(tool, objects) {
  const described = objects.filter((each) => tool.description && valueOf(each, "description") === tool.description);
  const slots = described.flatMap((holder) =>
    FUNCTION_KEYS.map((key) => ({ holder, key, original: valueOf(holder, key, { inherited: true }) })),
  );
  const functions = slots.filter(({ original }) => typeof original === "function");
  return functions.length ? functions : slotsByName(tool, objects);
}

// As in `const functions = { find_order }`, which an application on a bare SDK has.
function slotsByName(tool, objects) {
  const key = tool.name;
  const takesThem = (original) => tool.parameters.every((name) => sourceOf(original).includes(name));
  return objects
    .map((holder) => {
      const original = types.isMap(holder) ? Map.prototype.get.call(holder, key) : valueOf(holder, key);
      return { holder, key, original, isBare: true };
    })
    .filter(({ original }) => typeof original === "function")
    .filter(({ original }) => standIns.has(original) || (takesThem(original) && ownPlaceOf(original)));
}

function sourceOf(original) {
  return Function.prototype.toString.call(original);
}

function standInFor(tool, { original, isBare }) {
  const source = sourceOf(original);
  const names = source.match(/\([^)]*\)|\w+\s*=>/)?.[0].match(/[\w$]+(?=\s*[,)=])/g) ?? [];
  const isPositional = isBare && tool.parameters.includes(source.match(/^[^(=]*\(\s*([\w$]+)/)?.[1]);
  const message = (...values) => {
    const named = Object.fromEntries(names.map((name, index) => [name, values[index]]));
    return { call: tool.name, arguments: isPositional ? named : values[0] };
  };
  const givesText = /(return|=>)\s*(JSON\.stringify|`)/.test(source);
  const isAwaited = !isBare || types.isAsyncFunction(original) || /Promise|\.then\(|awaiter/.test(source);
  const standIn = isAwaited
    ? async (...values) => resultOf(await ask(message(...values)), givesText)
    : (...values) => resultOf(askAndWait(message(...values)), givesText);
  standIns.add(standIn);
  return standIn;
}

function put({ holder, key }, standIn) {
  if (types.isMap(holder)) return Boolean(Map.prototype.set.call(holder, key, standIn));
  const descriptor = Object.getOwnPropertyDescriptor(holder, key) ?? { writable: true, configurable: true };
  return !types.isModuleNamespaceObject(holder) && Reflect.defineProperty(holder, key, { ...descriptor, value: standIn });
}

// A reference that was taken earlier, or a copy that is made later, still leads to the real code.
// A breakpoint there ends the process before its first line runs.
function watch(tool, original, place) {
  if (inspector.watched.has(place)) return;
  const condition = `__toolcallGate.escaped(${JSON.stringify(tool.name)})`;
  post("Debugger.setBreakpointOnFunctionCall", { objectId: idOf(original), condition });
  inspector.watched.add(place);
}

function escaped(name) {
  try {
    askAndWait({ escaped: name });
  } finally {
    process.kill(process.pid, "SIGKILL");
  }
}

function replace(tool, objects) {
  const slots = slotsOf(tool, objects).filter(({ original }) => !standIns.has(original));
  const own = new Map(slots.map(({ original }) => [ownPlaceOf(original), original]));
  own.delete(null);
  if (!slots.length || own.size > 1) {
    settled.set(tool.name, !slots.length && replaced.has(tool.name));
    return settled.get(tool.name);
  }
  for (const [place, original] of own) watch(tool, original, place);
  const done = slots.filter((slot) => put(slot, standInFor(tool, slot)));
  if (done.length) replaced.add(tool.name);
  return done.length === slots.length || (done.length > 0 && own.size === 1);
}

const ORDERS = {
  owns: (from) => process._getActiveHandles().some((handle) => handle.localPort === from),
  replace(tools) {
    if (!inspector) startInspector();
    const objects = tools.every(({ name }) => settled.has(name)) ? [] : allObjects();
    try {
      const found = tools.filter((tool) => settled.get(tool.name) ?? replace(tool, objects));
      return Object.fromEntries(found.map(({ name }) => [name, ""]));
    } finally {
      globalThis.__toolcallGate.value = undefined;
      post("Runtime.releaseObjectGroup", { objectGroup: "gate" });
    }
  },
};

function serve() {
  const socket = connect({ language: "node" }).unref().on("error", () => {});
  onLines(socket, (message) => {
    const [[order, value]] = Object.entries(message);
    let answer = null;
    try {
      answer = ORDERS[order](value);
    } catch {
      // Whatever the cause, the gate must hand nothing over.
    }
    socket.write(`${JSON.stringify({ answer })}\n`);
  });
}

if (require.main === module) {
  const message = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
  ask(message).then((outcome) => process.stdout.write(JSON.stringify(outcome)));
}
module.exports = { serve };
