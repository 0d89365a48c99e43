# The expected answers in this example are model-labelled.
capability: orders
cases:
  - id: order-lookup
    prompt: Look up order A-1042.
    mandatory: true # a reply with no call fails the gate, whatever the baseline says
    expect: {tool: find_order, arguments: {order_id: A-1042}}

  - id: order-paid
    description: Easily confused with track_parcel.
    prompt: Is order A-2210 paid?
    expect: {tool: find_order, arguments: {order_id: A-2210}}

  - id: order-typos
    prompt: wat itmes are in my ordr A-3307
    expect: {tool: find_order, arguments: {order_id: A-3307}}

  - id: order-without-id
    prompt: What did I order?
    expect: {no_call: true, text: {contains: "?"}}

  - id: parcel-track
    prompt: Track the parcel for order A-1042.
    mandatory: true
    expect: {tool: track_parcel, arguments: {order_id: A-1042}}

  - id: parcel-arrival
    description: Easily confused with find_order.
    prompt: When will order A-5120 arrive?
    expect: {tool: track_parcel, arguments: {order_id: A-5120}}

  - id: two-orders
    prompt: Look up orders A-1001 and A-1002.
    expect:
      calls: # in any order, and in one reply or two
        - {tool: find_order, arguments: {order_id: A-1001}}
        - {tool: find_order, arguments: {order_id: A-1002}}

  - id: address-change
    prompt: Deliver order A-4410 to 12 Elm Street, Boston, zip 02134.
    expect:
      tool: change_address
      arguments:
        order_id: A-4410
        to: {street: {$like: 12 elm street}, city: Boston, zip: "02134"}

  - id: address-empty-street
    description: A blank must not reach a required field.
    prompt: 'Change the address of order A-4411. Street: "", city: Almaty.'
    expect: {no_call: true}
