cases:
  - id: find
    prompt: Find A-1.
    mandatory: true
    tags: [smoke]
    expect: {tool: find_order, arguments: {order_id: A-1}}
  - id: refund
    prompt: Refund 5 for A-2.
    steps:
      - expect: {tool: transfer_to_billing}
      - expect: {tool: refund, arguments: {order_id: A-2, amount: {$range: [1, 9]}}}
  - id: greeting
    prompt: Good morning.
    forbid: [refund]
    expect: {no_call: true}
  - id: known-failure
    prompt: Find my last order.
    expect: {no_call: true}
  - id: flaky
    prompt: Find A-3.
    expect: {tool: find_order, arguments: {order_id: A-3}}
  - id: skipped
    prompt: Cancel A-4.
    skip: there is no tool for it yet
    expect: {no_call: true}
