capability: callbacks
cases:
  - id: callback-plain
    prompt: Book a callback on 2027-01-12 in the morning.
    mandatory: true
    expect: {tool: book_callback, arguments: {date: 2027-01-12, slot: morning}}

  - id: callback-no-slot
    description: An optional field that was not given must not be invented.
    prompt: Book a callback on 2027-01-13.
    expect: {tool: book_callback, arguments: {date: 2027-01-13, slot: {$absent: true}}}

  - id: callback-null-topic
    prompt: Book a callback on 2027-01-14. The topic is null.
    expect: {tool: book_callback, arguments: {date: 2027-01-14, topic: null}}

  - id: callback-date-in-words
    prompt: Call me on January 15th, 2027.
    expect: {tool: book_callback, arguments: {date: {$date: 2027-01-15}}}

  - id: callback-date-with-dots
    prompt: Call me on 18.01.2027, in the afternoon.
    expect: {tool: book_callback, arguments: {date: {$date: 2027-01-18}, slot: afternoon}}

  - id: callback-tomorrow
    prompt: Can someone call me tomorrow?
    expect: {tool: book_callback, arguments: {date: 2027-01-05}}

  - id: callback-without-date
    prompt: I want to talk to a person.
    expect: {no_call: true, text: {contains: "?"}}

  - id: small-talk
    capability: chat
    prompt: Hello! How are you today?
    expect: {no_call: true}

  - id: thanks
    capability: chat
    prompt: Thanks, that is all.
    expect: {no_call: true}
