# The expected answers are model-labelled.
capability: extraction
instruction: Today is Monday, 2027-01-04. Record the payment with the tool. Leave out what the message does not say.
tools:
  - name: record_payment
    description: Record the details of a payment.
    parameters:
      type: object
      properties:
        name: {type: string, description: "The person's name, as written"}
        amount: {type: number}
        currency: {type: string, description: ISO 4217 code}
        date: {type: string, format: date, description: YYYY-MM-DD}
cases:
  - id: extraction/plain
    prompt: Maria Lopez paid 250 USD on 2027-01-02.
    expect: {tool: record_payment, arguments: {name: Maria Lopez, amount: 250, currency: USD, date: 2027-01-02}}
  - id: extraction/date-in-words
    prompt: We got 40 EUR on the third of March, 2026.
    expect: {tool: record_payment, arguments: {amount: 40, date: 2026-03-03}}
  - id: extraction/yesterday
    prompt: A payment of 15 GBP arrived yesterday.
    expect: {tool: record_payment, arguments: {amount: 15, currency: GBP, date: 2027-01-03}}
  - id: extraction/thousands
    prompt: The invoice for $12,480.50 has been paid.
    expect: {tool: record_payment, arguments: {amount: 12480.5}}
  - id: extraction/amount-in-words
    prompt: I paid two thousand three hundred euros.
    expect: {tool: record_payment, arguments: {amount: 2300, currency: EUR}}
  - id: extraction/correction
    prompt: Record 90 USD. No, wait, it was 19 USD.
    expect: {tool: record_payment, arguments: {amount: 19, date: {$absent: true}}}
  - id: extraction/name-with-marks
    prompt: Seán O'Néill paid 5 EUR.
    expect: {tool: record_payment, arguments: {name: {$like: Seán O'Néill}, amount: 5}}
  - id: extraction/russian
    prompt: Анна Смирнова заплатила 7 500 тенге 15 декабря 2026 года.
    expect: {tool: record_payment, arguments: {name: Анна Смирнова, amount: 7500, currency: KZT, date: 2026-12-15}}
  - id: extraction/german
    prompt: Jürgen Weiß hat am 24.11.2026 genau 1.234,56 € bezahlt.
    expect: {tool: record_payment, arguments: {name: Jürgen Weiß, amount: 1234.56, currency: EUR, date: 2026-11-24}}
  - id: extraction/spanish
    prompt: Lucía Núñez pagó ochenta euros el 1 de octubre de 2026.
    expect: {tool: record_payment, arguments: {name: Lucía Núñez, amount: 80, date: 2026-10-01}}
