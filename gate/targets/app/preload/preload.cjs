// Node loads this through NODE_OPTIONS. It leads to the gate the requests that its variables alone
// would not, and stops those that miss it.
"use strict";
const dns = require("node:dns");

const settings = JSON.parse(process.env.TOOLCALL_GATE_PRELOAD ?? "null");

function routeOf(host) {
  return Object.entries(settings.hosts).find(([hosts]) => new RegExp(`^(?:${hosts})$`).test(host))?.[1];
}

// A `.env` must bring back neither a real key nor a real address, even with `override`.
function pin() {
  for (const [name, value] of Object.entries(settings.pinned)) {
    if (value === null) delete process.env[name];
  }
  process.env = new Proxy(process.env, {
    set: (real, name, value) => Object.hasOwn(settings.pinned, name) || Reflect.set(real, name, value),
  });
}

function redirect() {
  const send = globalThis.fetch;
  if (!send) return;
  globalThis.fetch = function fetch(input, options) {
    const address = String(input?.url ?? input);
    const url = URL.canParse(address) && new URL(address);
    const route = url && routeOf(url.host);
    if (!route) return send(input, options);
    const atTheGate = `${settings.address}/${route}${url.pathname}${url.search}`;
    return send(input?.url ? new Request(atTheGate, input) : atTheGate, options);
  };
}

function block() {
  const lookup = dns.lookup;
  dns.lookup = function (host, ...rest) {
    if (!routeOf(host)) return lookup.call(this, host, ...rest);
    const fail = () => rest.at(-1)(new Error(`toolcall-gate keeps this client from ${host}`));
    require("node:http").get(`${settings.address}/blocked/${host}`, { agent: false }, (answer) => answer.resume().on("end", fail)).on("error", fail);
  };
  for (const symbol of Object.getOwnPropertySymbols(lookup)) dns.lookup[symbol] = lookup[symbol];
}

if (settings) {
  pin();
  redirect();
  block();
  if (settings.stand_ins) require("./stand_ins.cjs").serve();
}
