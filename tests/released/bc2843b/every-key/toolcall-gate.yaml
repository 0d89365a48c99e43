$schema: config.schema.json
version: 1
targets:
  support:
    provider: azure
    protocol: openai-chat
    base_url: http://127.0.0.1:28611
    model: m
    api_key_env: RELEASED_KEY
    api_version: "2024-10-21"
    stream: both
    timeout: 30
    retries: 1
    headers: {X-Team: support}
    params: {top_p: 0.9}
    max_tokens: 200
    prices: {input: 1, output: 2, cached: 0.1}
    requests_per_minute: 600
    prompt_cache: false
    system: You help.
    tools: [find_order, refund]
    vars: {shop: Other}
    capabilities: [orders]
    temperatures: [0, null]
  function: {protocol: python, entry: "agent:answer", python: python3, runs_tools: false, system_file: prompt.md}
  program: {protocol: command, command: [python3, agent.py]}
  app-command:
    provider: openai
    run_tools: ["transfer_to_*"]
    app:
      command: [python3, app.py, "{{prompt}}"]
      env: {LLM_URL: "{{model_url}}"}
      volatile: ['\d{4}-\d\d-\d\d']
      first_prompt: What can you do?
  app-function:
    provider: anthropic
    app: {entry: "app:answer", python: python3}
  app-server:
    base_url: http://127.0.0.1:28611/v1
    app: {start: [node, server.js], url: /chat, body: {message: "{{prompt}}", earlier: "{{history}}"}}
system_file: prompt.md
tools: ../suite/tools.json
vars: {shop: Acme}
dataset: [cases.yaml]
cases: [{prompt: Thank you, expect: {no_call: true}}]
baseline: ../suite/toolcall-baseline.json
temperatures: [0, 0.3]
concurrency: 2
max_drop: {accuracy: 5%, tool_selection: 5%, argument_fidelity: 0.1, completeness: 0.1}
min_accuracy: 0.5
max_unstable: 10%
max_regressions: 1
max_errors: 1
breaking_changes: fail
max_token_growth: 20%
confirm: auto
blame_budget: 10
cache_days: 2
max_requests: 1000
requests_per_minute: 600
prompt_cache: true
capabilities: {orders: {min_accuracy: 1}}
judge: {base_url: "http://127.0.0.1:28611/v1", model: judge, prompt_cache: false}
drill: {agent: "agent:answer", python: python3, tool_timeout: 1, model_timeout: 2, max_calls: 5, timeout: 10}
tool_settings:
  refund:
    effect: write
    coerce: [amount]
    allow_extra: [trace_id]
    owner: payments
    operation_id: order_id
    path_argument: order_id
    allowed: false
    example: {order_id: A-1, amount: 5}
mask: {fields: [note], patterns: ["VIP-\\d+"]}
trace: none
