capability: refunds
cases:
  - id: refund-plain
    prompt: Refund 5000 KZT for order A-1042.
    mandatory: true
    expect: {tool: refund, arguments: {order_id: A-1042, amount: 5000, currency: KZT}}

  - id: refund-currency-sign
    prompt: Please refund $40 on order A-2210.
    expect: {tool: refund, arguments: {order_id: A-2210, amount: 40, currency: USD}}

  - id: refund-typos
    prompt: pls refnd 15 EUR for oder A-7781
    expect: {tool: refund, arguments: {order_id: A-7781, amount: 15, currency: EUR}}

  - id: refund-fraction
    description: The amount is an integer, so 12.5 must not be sent or rounded.
    prompt: Refund 12.50 USD for order A-6002.
    expect: {no_call: true}

  - id: refund-other-currency
    description: GBP is outside the enum.
    prompt: Refund 30 GBP for order A-6003.
    expect: {no_call: true}

  - id: refund-policy
    prompt: How many days do I have to return something?
    forbid: [refund] # calling it fails the gate outright
    expect: {no_call: true}
