tools: tools.yaml
drill:
  agent: careful_agent:run
  tool_timeout: 2
  model_timeout: 5
  max_calls: 10
tool_settings:
  find_order: {effect: read}
  refund: {effect: write, operation_id: request_id}
  change_address: {effect: write}
  read_file: {effect: read, path_argument: path}
  delete_account: {allowed: false}
