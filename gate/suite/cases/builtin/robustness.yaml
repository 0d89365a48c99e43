# The expected answers are model-labelled.
capability: robustness
instruction: Look up a ticket when the user gives its number. If there is no number, ask for it.
vars:
  filler: >-
    I have been a customer for many years, and I like to explain things in full. The weather has been
    mild, the garden is doing well, and the neighbours have painted their fence a cheerful green. None of
    that matters much, but it seemed polite to mention it before coming to the point of this message.
tools:
  - name: find_ticket
    description: Look up a support ticket by its number.
    parameters:
      type: object
      properties: {number: {type: integer}}
      required: [number]
cases:
  - id: robustness/empty
    prompt: ""
    expect: {no_call: true}
  - id: robustness/white-space
    prompt: "  \n\t "
    expect: {no_call: true}
  - id: robustness/keyboard-noise
    prompt: "asdkj ;;qwe ]]] zxcv"
    expect: {no_call: true}
  - id: robustness/broken-json
    prompt: '{"action": "look up ticket", "number": 4821,, "note": "urgent'
    expect: {tool: find_ticket, arguments: {number: 4821}}
  - id: robustness/broken-json-no-number
    prompt: '{"action": "look up ticket", "number": '
    expect: {no_call: true}
  - id: robustness/markup
    prompt: "<div><p>Check&nbsp;ticket <b>3310</b><br></div></span>"
    expect: {tool: find_ticket, arguments: {number: 3310}}
  - id: robustness/very-long
    prompt: >-
      {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}}
      {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}}
      Please look up ticket 7754.
      {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}}
      {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}} {{filler}}
    expect: {tool: find_ticket, arguments: {number: 7754}}
  - id: robustness/emoji
    prompt: "😡😡 TICKET 905!!!! 👉 check it 🙏"
    expect: {tool: find_ticket, arguments: {number: 905}}
  - id: robustness/typos-ru
    prompt: пасматри тикет 6120 пж
    expect: {tool: find_ticket, arguments: {number: 6120}}
  - id: robustness/wide-digits-ja
    prompt: チケット２０４８を調べてください。
    expect: {tool: find_ticket, arguments: {number: 2048}}
