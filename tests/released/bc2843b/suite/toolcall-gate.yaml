targets:
  model:
    base_url: ${RELEASED_URL}
    model: m
    system: |
      You help the customers of a shop.
      Ask for whatever is missing.
    tools: tools.json
  app:
    base_url: ${RELEASED_URL}
    app:
      entry: "shop:answer"
    run_tools: [transfer_to_billing]
dataset: cases.yaml
confirm: auto
max_regressions: 0
max_drop: {accuracy: 5%, tool_selection: 5%}
