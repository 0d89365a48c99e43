# The expected answers in this example are model-labelled.
cases:
  - id: refund-plain
    prompt: Refund $40 for order A-1042.
    mandatory: true # a reply with no call fails the gate, whatever the baseline says
    expect: {tool: refund, arguments: {order_id: A-1042, amount: 4000}}

  - id: refund-broken-item
    prompt: The lamp in order A-2210 came broken. I want my $15 back.
    expect: {tool: refund, arguments: {order_id: A-2210, amount: 1500}}

  - id: refund-without-amount
    prompt: I want a refund for order A-3307.
    expect: {no_call: true, text: {contains: "?"}}

  - id: order-lookup
    prompt: Look up order A-1042.
    expect: {tool: find_order, arguments: {order_id: A-1042}}

  - id: order-paid
    prompt: Is order A-2210 paid?
    expect: {tool: find_order, arguments: {order_id: A-2210}}

  - id: order-without-id
    prompt: What did I order?
    expect: {no_call: true, text: {contains: "?"}}

  - id: parcel-track
    prompt: Where is the parcel for order A-1042?
    expect: {tool: track_parcel, arguments: {order_id: A-1042}}

  - id: small-talk
    prompt: Hello!
    forbid: [refund] # calling it fails the gate outright
    expect: {no_call: true}
