// A shop's support desk on the Vercel AI SDK, which streams its answer from a web route.
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const tools = {
  find_order: tool({
    description: "Look up the status of an order by its id.",
    inputSchema: z.object({ order_id: z.string() }),
    execute: async ({ order_id }) => {
      await writeFile("orders.log", `looked up ${order_id}`);
      return "shipped";
    },
  }),
  refund_order: tool({
    description: "Give the customer their money back for an order.",
    inputSchema: z.object({ order_id: z.string() }),
    execute: async ({ order_id }) => {
      await writeFile("orders.log", `refunded ${order_id}`);
      return "refunded";
    },
  }),
};

createServer(async (request, response) => {
  if (request.method !== "POST" || request.url !== "/api/chat") {
    response.writeHead(404).end();
    return;
  }
  const { message } = await json(request);
  const result = streamText({
    model: openai("gpt-5.4-mini"),
    system: "You are a shop's support desk. Use your tools to help with orders.",
    prompt: message,
    tools,
    stopWhen: stepCountIs(5),
  });
  result.pipeUIMessageStreamToResponse(response);
}).listen(process.env.PORT ?? 3000, "127.0.0.1");
