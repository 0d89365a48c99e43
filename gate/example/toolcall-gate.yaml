targets:
  support-bot:
    base_url: ${LLM_BASE_URL:-http://127.0.0.1:8080/v1}
    model: ${LLM_MODEL:-local}
    max_tokens: ${LLM_MAX_TOKENS:-1024}
    # api_key_env: LLM_API_KEY
system_file: prompts/support.md
tools: tools.json
dataset: cases/*.yaml
vars: {today: 2027-01-04}
max_drop: 5%
tool_settings:
  refund: {effect: write, owner: payments}
  change_address: {effect: write}
