// An agent that leaves its tools to the gate: JSON on standard input, JSON on standard output.
import { json } from "node:stream/consumers";

const { messages, tools, temperature } = await json(process.stdin);
const response = await fetch(`${process.env.LLM_BASE_URL}/chat/completions`, {
  method: "POST",
  headers: { "content-type": "application/json", authorization: `Bearer ${process.env.LLM_API_KEY}` },
  body: JSON.stringify({ model: process.env.LLM_MODEL, messages, tools, temperature }),
});
if (!response.ok) throw new Error(`the model answered HTTP ${response.status}`);
const { message } = (await response.json()).choices[0];
const calls = (message.tool_calls ?? []).map((call) => call.function);
console.log(JSON.stringify({ text: message.content, calls }));
