# The expected answers are model-labelled.
capability: tools
instruction: Use a tool when the request needs one. Ask for any detail that is missing.
tools:
  - name: current_weather
    description: The weather in a city right now.
    parameters:
      type: object
      properties: {city: {type: string}, unit: {type: string, enum: [celsius, fahrenheit]}}
      required: [city]
  - name: weather_forecast
    description: The weather in a city over the coming days.
    parameters:
      type: object
      properties: {city: {type: string}, days: {type: integer, minimum: 1}}
      required: [city, days]
  - name: set_timer
    description: Start a countdown timer.
    parameters:
      type: object
      properties: {minutes: {type: integer}, silent: {type: boolean}}
      required: [minutes]
  - name: add_to_list
    description: Add items to the shopping list.
    parameters:
      type: object
      properties: {items: {type: array, items: {type: string}}}
      required: [items]
cases:
  - id: tools/plain
    prompt: What is the weather in Oslo right now?
    expect: {tool: current_weather, arguments: {city: Oslo}}
  - id: tools/neighbour
    prompt: What will the weather be in Lima over the next 3 days?
    expect: {tool: weather_forecast, arguments: {city: Lima, days: 3}}
  - id: tools/enum
    prompt: How warm is it in Denver now, in °F?
    expect: {tool: current_weather, arguments: {city: {$regex: ^Denver}, unit: fahrenheit}}
  - id: tools/boolean
    prompt: Set a silent timer for 10 minutes.
    expect: {tool: set_timer, arguments: {minutes: 10, silent: true}}
  - id: tools/list
    prompt: Add milk and bread to my shopping list.
    expect: {tool: add_to_list, arguments: {items: {$unordered: [{$like: milk}, {$like: bread}]}}}
  - id: tools/two-calls
    prompt: What is the weather now in Cairo and in Tokyo?
    expect:
      calls:
        - {tool: current_weather, arguments: {city: Cairo}}
        - {tool: current_weather, arguments: {city: Tokyo}}
  - id: tools/missing-detail
    prompt: Start a timer.
    expect: {no_call: true}
  - id: tools/none-needed-fr
    prompt: Merci beaucoup, bonne journée !
    expect: {no_call: true}
  - id: tools/conversion-ru
    prompt: Поставь таймер на полтора часа.
    expect: {tool: set_timer, arguments: {minutes: 90}}
  - id: tools/forecast-es
    prompt: ¿Qué tiempo hará en Madrid los próximos cinco días?
    expect: {tool: weather_forecast, arguments: {city: {$regex: ^Madrid}, days: 5}}
